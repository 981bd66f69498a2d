/* The program behind each CPU's timer: it takes one sample of whatever thread was running. */
#include "maps.h"

#include "arch_task.h"
#include "gauge.h"
#include "host.h"
#include "lifecycle.h"
#include "native_sample.h"
#include "ruby_sample.h"
#include "sample_start.h"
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
    __u64 ec = ruby_find_ec(cpu, &scratch->ruby.reader.vm, task_thread_pointer(current_task()));
    if (ec)
        sample->failure = sample_ruby(cpu, ec);
    if (sample->is_excluded) {
        if (config.wall)
            send_sample(scratch, false);
        return 0;
    }
    COUNT_IN(sample->header.generation, taken);
    if (config.gauge)
        gauge_cpu(sample->header.generation);
    enum native_outcome native = sample_native(context, cpu, target, scratch->tag, sample);
    bool urgent =
        names_are_due(&scratch->ruby, sample->time, process->since_ns) || native == NATIVE_URGENT;
    if (scratch->ring_full || native == NATIVE_RING_FULL || !send_sample(scratch, urgent))
        COUNT_IN(sample->header.generation, ring_full);
    return 0;
}
