/* Decides whether a timer's tick is a sample, and keeps what the loader chooses the timers by. */
#pragma once

#include "records.h"
#include "steal.h"
#include "thread_clock.h"

#define THREAD_CLOCKS 512

/* By tid. A thread that takes another's slot begins anew. */
static struct thread_clock thread_clocks[THREAD_CLOCKS];

WALK_INLINE struct thread_clock *thread_clock_slot(__u32 tid)
{
    return &thread_clocks[walk_bounded(tid, THREAD_CLOCKS - 1)];
}

WALK_INLINE void prefetch_thread_clock(void)
{
    if (config.thread_timers)
        walk_prefetch(thread_clock_slot(bpf_get_current_pid_tgid()));
}

/*
 * Counts the thread's context switches since its last tick. Among many threads few have had one,
 * and such a thread is taken to switch as often as it has in all its life.
 */
WALK_INLINE struct thread_clock *own_thread_clock(struct sampler_counters *counted, __u64 period)
{
    struct task_struct *task = current_task();
    __u32 tid = bpf_get_current_pid_tgid();
    __u32 total = BPF_CORE_READ(task, nvcsw) + BPF_CORE_READ(task, nivcsw);
    struct thread_clock *clock = thread_clock_slot(tid);
    __u64 switches = total - clock->switches;
    if (clock->tid != tid || total < clock->switches) {
        switches = total / (BPF_CORE_READ(task, se.sum_exec_runtime) / period + 1);
        *clock = (struct thread_clock){.tid = tid};
    }
    clock->switches = total;
    counted->switches += switches;
    counted->interrupts += timer_state.are_on_threads ? switches : 0;
    return clock;
}

/* `timer` is the period of the one that has fired, and `period` what a sample stands for. */
WALK_INLINE bool tick_is_sample(struct cpu_steal *steal, struct sampler_counters *counted,
                                __u64 timer, __u64 period, __u64 now)
{
    struct thread_clock *clock = config.thread_timers ? own_thread_clock(counted, period) : NULL;
    if (!clock || !(timer & THREAD_TIMER_BIT))
        return !timer_state.are_on_threads &&
               ((config.wall && !config.slices) || !tick_was_stolen(steal, now, period));
    return timer_state.are_on_threads &&
           thread_clock_tick(clock, timer, period,
                             BPF_CORE_READ(current_task(), se.sum_exec_runtime));
}

/* Has the loader replace a thread's first timer. */
WALK_INLINE void report_first_timer(__u64 timer, __u64 period)
{
    if (!config.thread_timers || !(timer & THREAD_TIMER_BIT) || timer >= period)
        return;
    struct task_record record = {.header.kind = RECORD_FIRST_TICK, .tid = current_thread_id()};
    send(&record, sizeof(record), true);
}

/* No event tells the loader that a CPU has come online. */
SEC("raw_tp/cpuhp_exit")
int on_cpu_change(__attribute__((unused)) struct bpf_raw_tracepoint_args *context)
{
    __sync_fetch_and_add(&timer_state.cpu_changes, 1);
    return 0;
}
