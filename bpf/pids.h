/* Pids as the loader sees them, from whatever PID namespace it runs in. */
#pragma once

#include "maps.h"

#include "kernel_types.h"
#include <bpf/bpf_core_read.h>

#define MAX_PID_NAMESPACE_DEPTH 32

/* Zero for a task that the loader cannot see. */
WALK_FUNCTION int pid_in_namespace(__u64 task_address)
{
    struct pid *pid = BPF_CORE_READ((struct task_struct *)task_address, thread_pid);
    __u32 deepest = BPF_CORE_READ(pid, level);
    const char *numbers = (const char *)&pid->numbers[0];
    WALK_LOOP
    for (__u32 level = 1; level <= MAX_PID_NAMESPACE_DEPTH && level <= deepest; level++) {
        const struct upid *number =
            (const struct upid *)(numbers + (__u64)level * bpf_core_type_size(struct upid));
        if (BPF_CORE_READ(number, ns, ns.inum) == config.pid_namespace)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

WALK_INLINE struct task_struct *current_task(void)
{
    return (struct task_struct *)bpf_get_current_task();
}

WALK_INLINE __u32 process_id_of(struct task_struct *task)
{
    return config.pid_namespace ? pid_in_namespace((__u64)BPF_CORE_READ(task, group_leader))
                                : BPF_CORE_READ(task, tgid);
}

WALK_INLINE __u32 current_process_id(void)
{
    return config.pid_namespace ? process_id_of(current_task()) : bpf_get_current_pid_tgid() >> 32;
}

WALK_INLINE __u32 current_thread_id(void)
{
    return config.pid_namespace ? (__u32)pid_in_namespace(bpf_get_current_task())
                                : (__u32)bpf_get_current_pid_tgid();
}
