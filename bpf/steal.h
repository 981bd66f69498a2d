/*
 * In a virtual machine the timer runs on while the host has taken the CPU away, but no thread's CPU
 * clock does. So that weights agree with those clocks, one tick is passed over for each period of
 * steal time, unless the timer missed that period by itself.
 */
#pragma once

#include "pids.h"

/* The scheduler learns of steal time at its own tick, which comes at least this often. */
#define SCHEDULER_TICK_NS 10000000

struct steal_account {
    __u64 run_queue;
    __u64 stolen; /* the kernel's total, at the last tick */
    __u64 due;    /* when the next tick should come */
    __u64 owed;   /* steal time for which no tick has been passed over */
    __u64 missed; /* time for which none came, lately */
    __u64 missed_at;
};

WALK_INLINE void count_missed_ticks(struct steal_account *account, __u64 now, __u64 period)
{
    if (now < account->due || !account->due)
        account->due = now;
    __u64 missed = (now - account->due) / period * period;
    account->due += missed + period;
    if (now - account->missed_at > SCHEDULER_TICK_NS + period)
        account->missed = 0;
    if (missed) {
        account->missed = missed + (account->missed < SCHEDULER_TICK_NS ? account->missed : 0);
        account->missed_at = now;
    }
}

WALK_INLINE bool tick_was_stolen(struct steal_account *account, __u64 now, __u64 period)
{
    struct task_struct *task = current_task();
    struct rq *queue = (struct rq *)account->run_queue;
    if (!period || !bpf_core_field_exists(queue->prev_steal_time_rq) ||
        !bpf_core_field_exists(task->se.cfs_rq))
        return false;
    if (!queue) {
        queue = BPF_CORE_READ(task, se.cfs_rq, rq);
        account->run_queue = (__u64)queue;
        account->stolen = BPF_CORE_READ(queue, prev_steal_time_rq);
    }
    count_missed_ticks(account, now, period);

    __u64 stolen = BPF_CORE_READ(queue, prev_steal_time_rq);
    __u64 fresh = stolen - account->stolen;
    __u64 made_up = fresh < account->missed ? fresh : account->missed;
    account->stolen = stolen;
    account->missed -= made_up;
    account->owed += fresh - made_up;
    if (account->owed < period)
        return false;
    account->owed -= period;
    return true;
}
