/* Follows processes through fork, exec and exit, so that a child is sampled from its first tick. */
#pragma once

#include "children.h"
#include "gc_watch.h"
#include "hash.h"
#include "pids.h"
#include "records.h"
#include "slices.h"

/* Begins a process record, for a program that has just begun to run under `pid`. */
WALK_INLINE struct process_record new_program(enum record_kind kind, __u32 pid, __u64 parent)
{
    __u64 now = bpf_ktime_get_ns();
    return (struct process_record){
        .header = {.kind = kind, .pid = pid, .serial = hash_mix(hash_mix(parent, pid), now) | 1},
        .time = now,
        .parent = parent,
    };
}

WALK_INLINE void announce(struct process_record *record, bool urgent)
{
    if (!send(record, sizeof(*record), urgent))
        COUNT(events_lost);
}

/* Call it once the new thread, process or program can be found. It needs the CPUs' timers. */
WALK_INLINE void count_task(void)
{
    if (!config.thread_timers)
        return;
    __sync_fetch_and_add(&timer_state.tasks, 1);
    struct record_header record = {.kind = RECORD_WAKE};
    if (timer_state.are_on_threads)
        send(&record, sizeof(record), true);
}

WALK_INLINE void follow_fork(const struct followed *parent, __u32 pid)
{
    if (!parent || !config.follow_children) {
        /* An earlier owner of the pid may have left an entry. */
        if (!bpf_map_delete_elem(&followed, &pid))
            outdate_known_processes();
        return;
    }

    struct process_record record = new_program(RECORD_FORK, pid, parent->serial);
    struct followed entry = {.serial = record.header.serial, .since_ns = record.time};
    if (bpf_map_update_elem(&followed, &pid, &entry, BPF_ANY)) {
        COUNT(not_followed);
        return;
    }
    const struct target *target = bpf_map_lookup_elem(&targets, &record.parent);
    record.inherited = target && !bpf_map_update_elem(&targets, &entry.serial, target, BPF_ANY);
    outdate_known_processes();
    announce(&record, !record.inherited);
    count_allocated(&record.header, COUNTED_AT_FORK);
}

SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
    struct task_struct *child = (struct task_struct *)context->args[1];
    bool is_process = BPF_CORE_READ(child, pid) == BPF_CORE_READ(child, tgid);
    if (!is_process && !config.thread_timers)
        return 0;
    __u32 parent_pid = current_process_id();
    const struct followed *parent = bpf_map_lookup_elem(&followed, &parent_pid);
    if (is_process)
        follow_fork(parent, process_id_of(child));
    if (parent)
        count_task();
    return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(__attribute__((unused)) struct bpf_raw_tracepoint_args *context)
{
    if (config.wall)
        announce_child(RECORD_CHILD_EXEC);
    __u32 pid = current_process_id();
    struct followed *entry = bpf_map_lookup_elem(&followed, &pid);
    if (!entry)
        return 0;
    struct task_struct *task = current_task();
    if (config.slices)
        end_slice(BPF_CORE_READ(task, pid), pid, pid, BPF_CORE_READ(task, se.sum_exec_runtime));
    struct process_record record = new_program(RECORD_EXEC, pid, entry->serial);
    entry->serial = record.header.serial;
    entry->since_ns = record.time;
    entry->gc = (struct gc_watch){0};
    outdate_known_processes();
    announce(&record, true);
    count_task();
    return 0;
}

/* The entry stays for the loader to delete, since a process takes CPU time to come apart. */
SEC("raw_tp/sched_process_exit")
int on_exit(__attribute__((unused)) struct bpf_raw_tracepoint_args *context)
{
    __u32 pid = current_process_id();
    struct followed *entry = bpf_map_lookup_elem(&followed, &pid);
    struct task_struct *task = current_task();
    if (config.wall && !BPF_CORE_READ(task, signal, live.counter))
        announce_child(RECORD_CHILD_EXIT);
    if (!entry || entry->exited || BPF_CORE_READ(task, signal, live.counter))
        return 0;
    entry->exited = true;
    struct process_record record = {
        .header = {.kind = RECORD_EXIT, .pid = pid, .serial = entry->serial},
        .time = bpf_ktime_get_ns(),
    };
    count_allocated(&record.header, COUNTED_AT_EXIT);
    announce(&record, false);
    return 0;
}
