/* Reads a CPU's steal time from its run queue. */
#pragma once

#include "pids.h"
#include "steal_account.h"

struct cpu_steal {
    __u64 run_queue;
    struct steal_account account;
};

WALK_INLINE bool tick_was_stolen(struct cpu_steal *steal, __u64 now, __u64 period)
{
    struct task_struct *task = current_task();
    struct rq *queue = (struct rq *)steal->run_queue;
    if (!period || !bpf_core_field_exists(queue->prev_steal_time_rq) ||
        !bpf_core_field_exists(task->se.cfs_rq))
        return false;
    if (!queue) {
        queue = BPF_CORE_READ(task, se.cfs_rq, rq);
        steal->run_queue = (__u64)queue;
        steal->account.stolen = BPF_CORE_READ(queue, prev_steal_time_rq);
    }
    return steal_account_tick(&steal->account, now, period,
                              BPF_CORE_READ(queue, prev_steal_time_rq));
}
