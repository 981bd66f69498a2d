/* The program behind each CPU's timer: it takes one sample of whatever thread was running. */
#include "maps.h"

#include "arch_task.h"
#include "fault_sample.h"
#include "gauge.h"
#include "gc_watch.h"
#include "host.h"
#include "lifecycle.h"
#include "native_sample.h"
#include "refill_sample.h"
#include "ruby_sample.h"
#include "sample_steps.h"
#include "scheduler.h"
#include "steal.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

SEC("perf_event")
int on_timer(struct bpf_perf_event_data *context)
{
    walk_state cpu = bpf_get_smp_processor_id();
    struct scratch *scratch = scratch_of(cpu);
    __u64 now = bpf_ktime_get_ns();
    if (!scratch || (!config.wall && tick_was_stolen(&scratch->steal, now, config.period_ns)))
        return 0;

    __u32 pid = current_process_id();
    const struct followed *process = bpf_map_lookup_elem(&followed, &pid);
    if (!process)
        return 0;
    __u64 serial = process->serial;
    const struct target *target = bpf_map_lookup_elem(&targets, &serial);
    if (target && !target->is_ruby)
        return 0;

    struct sample_record *sample = &scratch->sample;
    begin_sample(sample, (struct record_header){RECORD_SAMPLE, generation, pid, serial}, now,
                 current_thread_id());
    if (!target) {
        sample->failure = REASON_ATTACHING;
        if (!send_sample(scratch, true))
            COUNT_IN(sample->header.generation, unexamined_lost);
        return 0;
    }

    begin_ruby_sample(scratch, target);
    watch_gc(cpu, pid);
    if (config.sampled == SAMPLED_FAULTS)
        return 0;
    __u64 ec = ruby_find_ec(cpu, &scratch->ruby.reader.vm, task_thread_pointer(current_task()));
    if (ec)
        sample->failure = sample_ruby(cpu, ec);
    if (sample->is_excluded) {
        if (config.wall)
            send_sample(scratch, false);
        return 0;
    }
    if (config.gauge)
        gauge_cpu(sample->header.generation);
    finish_sample(context, cpu, scratch, target, process, config.sampled == SAMPLED_TIME);
    return 0;
}
