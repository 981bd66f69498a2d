/* Tells wall mode which programs the children of a followed process run, and when they end. */
#pragma once

#include "descriptors.h"

/* The pid by which a task's parent knows it. */
WALK_INLINE __u32 pid_for_parent(struct task_struct *task, struct task_struct *parent)
{
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    __u64 level = BPF_CORE_READ(parent, thread_pid, level);
    const char *numbers = (const char *)&pid->numbers[0];
    const struct upid *number =
        (const struct upid *)(numbers + level * bpf_core_type_size(struct upid));
    return BPF_CORE_READ(number, nr);
}

WALK_INLINE void announce_child(enum record_kind kind)
{
    struct task_struct *current = current_task();
    struct task_struct *task = BPF_CORE_READ(current, group_leader);
    struct task_struct *parent = BPF_CORE_READ(task, real_parent);
    __u32 pid = process_id_of(parent);
    const struct followed *process = bpf_map_lookup_elem(&followed, &pid);
    if (!process)
        return;
    struct child_record record = {
        .header = {kind, 0, pid, process->serial},
        .time = bpf_ktime_get_ns(),
        .child = {.kernel_pid = BPF_CORE_READ(task, pid), .pid = pid_for_parent(task, parent)},
    };
    /* A fork has the name of the thread that made it, which need not be the program's. */
    struct task_struct *named =
        BPF_CORE_READ(task, flags) & PF_FORKNOEXEC ? BPF_CORE_READ(parent, group_leader) : task;
    BPF_CORE_READ_STR_INTO(&record.child.name, named, comm);
#pragma unroll
    for (__u32 stream = 0; stream < STANDARD_STREAMS; stream++) {
        struct file *file = kind == RECORD_CHILD_EXEC ? file_of(stream) : NULL;
        if (file && file_type(file) == FILE_IS_PIPE)
            record.child.pipes[stream] = pipe_end_id(file, true);
    }
    send(&record, sizeof(record), false);
}
