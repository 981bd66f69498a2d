/* The program behind the timers: it takes one sample of whatever thread was running. */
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
#include "ticks.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

WALK_INLINE void sample_tick(struct bpf_perf_event_data *context, walk_state cpu,
                             struct scratch *scratch, const struct followed *process, __u32 pid,
                             __u64 now)
{
    __u64 serial = process->serial;
    const struct target *target = bpf_map_lookup_elem(&targets, &serial);
    if (target && !target->is_ruby)
        return;

    struct sample_record *sample = &scratch->sample;
    begin_sample(sample, (struct record_header){RECORD_SAMPLE, generation, pid, serial}, now,
                 current_thread_id());
    if (!target) {
        sample->failure = REASON_ATTACHING;
        if (!send_sample(scratch, true))
            COUNT_IN(sample->header.generation, unexamined_lost);
        return;
    }

    begin_ruby_sample(scratch, target);
    watch_gc(cpu, pid);
    if (config.sampled == SAMPLED_FAULTS)
        return;
    __u64 ec = ruby_find_ec(cpu, &scratch->ruby.reader.vm, task_thread_pointer(current_task()));
    if (ec)
        sample->failure = sample_ruby(cpu, ec);
    if (sample->is_excluded) {
        if (config.wall)
            send_sample(scratch, false);
        return;
    }
    if (config.gauge)
        gauge_cpu(sample->header.generation);
    finish_sample(context, cpu, scratch, target, process, config.sampled == SAMPLED_TIME);
}

SEC("perf_event")
int on_timer(struct bpf_perf_event_data *context)
{
    walk_state cpu = bpf_get_smp_processor_id();
    struct scratch *scratch = scratch_of(cpu);
    if (!scratch)
        return 0;
    __u64 timer = context->sample_period;
    __u64 period = (__u64)config.period_ns << (timer_state.halvings & 31);
    report_first_timer(timer, period);
    __u32 pid = current_process_id();
    const struct followed *process = bpf_map_lookup_elem(&followed, &pid);
    struct sampler_counters *counted = process ? own_counters(generation) : NULL;
    if (!process || !counted) {
        steal_account_pass(&scratch->steal.account);
        return 0;
    }

    __u64 now = bpf_ktime_get_ns();
    counted->interrupts++;
    if (!tick_is_sample(&scratch->steal, counted, timer, period, now))
        return 0;
    counted->sampled_ns += period;
    sample_tick(context, cpu, scratch, process, pid, now);
    count_busy(now);
    return 0;
}
