/* The program behind the timers: it takes one sample of whatever thread was running. */
#include "maps.h"

#include "arch_task.h"
#include "fault_sample.h"
#include "gauge.h"
#include "gc_watch.h"
#include "host.h"
#include "lifecycle.h"
#include "native_sample.h"
#include "query_sample.h"
#include "refill_sample.h"
#include "ruby_sample.h"
#include "sample_steps.h"
#include "scheduler.h"
#include "ticks.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

WALK_INLINE void sample_tick(struct bpf_perf_event_data *context, walk_state cpu,
                             struct scratch *scratch, struct known_process *process, __u64 now)
{
    if (process->has_target && !process->target.is_ruby)
        return;

    struct sample_record *sample = &scratch->sample;
    begin_sample(sample, header_of(RECORD_SAMPLE, process), now, current_thread_id());
    if (!process->has_target) {
        sample->failure = REASON_ATTACHING;
        if (!send_sample(scratch, true))
            COUNT_IN(sample->header.generation, unexamined_lost);
        return;
    }

    begin_ruby_sample(scratch, &process->target);
    process->runs_sent = watch_gc(cpu, process->pid, process->runs_sent);
    if (config.sampled == SAMPLED_FAULTS)
        return;
    __u64 ec = current_ec(cpu, &process->target);
    if (ec)
        sample->failure = sample_ruby(cpu, ec);
    if (sample->is_excluded) {
        if (config.wall)
            send_sample(scratch, false);
        return;
    }
    if (config.gauge)
        gauge_cpu(sample->header.generation);
    finish_sample(context, cpu, scratch, process, config.sampled == SAMPLED_TIME);
}

SEC("perf_event")
int on_timer(struct bpf_perf_event_data *context)
{
    walk_state cpu = bpf_get_smp_processor_id();
    struct scratch *scratch = scratch_of(cpu);
    if (!scratch)
        return 0;
    walk_prefetch(scratch->processes);
    __u64 timer = context->sample_period;
    __u64 period = (__u64)config.period_ns << timer_state.halvings;
    report_first_timer(timer, period);
    struct known_process *process = find_process(scratch->processes, current_process_id());
    struct sampler_counters *counted = process ? own_counters(generation) : NULL;
    if (!process || !counted) {
        steal_account_pass(&scratch->steal.account);
        return 0;
    }

    __u64 now = bpf_ktime_get_ns();
    prefetch_thread_clock();
    prefetch_scratch(scratch);
    counted->interrupts++;
    if (!tick_is_sample(&scratch->steal, counted, timer, period, now))
        return 0;
    counted->sampled_ns += period;
    sample_tick(context, cpu, scratch, process, now);
    count_busy(now);
    return 0;
}
