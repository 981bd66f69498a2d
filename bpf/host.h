/* Tells the loader of processes that it does not follow, when it looks for Ruby on a whole host. */
#pragma once

#include "lifecycle.h"

/* Set by a loader that is about to sleep long. One exec wakes it, and it then polls by itself. */
__u32 wake_on_exec;

SEC("?raw_tp/sched_process_exec")
int on_any_exec(__attribute__((unused)) struct bpf_raw_tracepoint_args *context)
{
    if (!wake_on_exec || !current_process_id())
        return 0;
    wake_on_exec = false;
    struct record_header record = {.kind = RECORD_ANY_EXEC};
    send(&record, sizeof(record), true);
    return 0;
}

SEC("?raw_tp/cgroup_attach_task")
int on_cgroup_move(struct bpf_raw_tracepoint_args *context)
{
    struct process_record record = {
        .header = {.kind = RECORD_MOVE,
                   .pid = process_id_of((struct task_struct *)context->args[2])},
    };
    if (record.header.pid)
        announce(&record, true);
    return 0;
}
