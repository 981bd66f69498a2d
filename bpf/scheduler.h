/*
 * Wall mode's scheduler hooks. They run for every task on the host, so they only store a byte, and
 * ask whether a task is of interest only as it goes to sleep.
 */
#pragma once

#include "pids.h"
#include "records.h"
#include "slices.h"
#include "task_states.h"
#include "wait_sample.h"

#define KNOWN_TIDS 4096

/* __TASK_STOPPED, __TASK_TRACED, and from Linux 6.1 on the TASK_FROZEN of cgroup v1. */
#define KERNEL_STOPPED_STATES (0x4 | 0x8 | 0x8000)

/* A task in a frozen cgroup of version 2 has this, and sleeps like any other. */
#define KERNEL_JOBCTL_TRAP_FREEZE (1UL << 23)

/* The loader sets the size. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, TASK_SLOTS_PER_PAGE);
} task_states SEC(".maps");

/* A hash of a task above its tid in the loader's namespace, which takes many reads to find. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, KNOWN_TIDS);
    __type(key, __u32);
    __type(value, __u64);
} known_tids SEC(".maps");

/* Zero for the idle task, and for one that the loader cannot see. */
WALK_INLINE __u32 tid_of(struct task_struct *task)
{
    __u32 tid = task->pid, index = tid % KNOWN_TIDS;
    if (!config.pid_namespace || !tid)
        return tid;
    __u64 *slot = bpf_map_lookup_elem(&known_tids, &index);
    if (!slot)
        return 0;
    __u64 known = *slot, hash = hash_mix(task->start_time, tid) & -(__u64)TASK_SLOTS;
    if ((known & -(__u64)TASK_SLOTS) != hash) {
        /* A global function takes only numbers, which the verifier knows a pointer not to be. */
        __u64 pointer = (__u64)task, address;
        bpf_probe_read_kernel(&address, sizeof(address), &pointer);
        *slot = known = hash | (__u32)pid_in_namespace(address);
    }
    return known % TASK_SLOTS;
}

WALK_INLINE __u8 *task_slot(__u32 tid)
{
    __u32 page = tid / TASK_SLOTS_PER_PAGE;
    __u8 *slots = tid ? bpf_map_lookup_elem(&task_states, &page) : NULL;
    return slots ? slots + walk_bounded(tid, TASK_SLOTS_PER_PAGE - 1) : NULL;
}

/* Linux 5.14 renamed the member. Zero is TASK_RUNNING. */
WALK_INLINE __u32 kernel_state_of(struct task_struct *task)
{
    if (bpf_core_field_exists(task->__state))
        return task->__state;
    return ((struct task_struct___5_10 *)task)->state;
}

/* Of a task that leaves its CPU to sleep. */
WALK_INLINE enum task_state sleep_state_of(struct task_struct *task)
{
    bool is_stopped =
        kernel_state_of(task) & KERNEL_STOPPED_STATES || task->jobctl & KERNEL_JOBCTL_TRAP_FREEZE;
    return is_stopped ? TASK_STOPPED : TASK_ASLEEP;
}

/* See WATCH_ARMED. */
__u64 watch;

/* Any change wakes the loader, for a kernel may skip a hook, and that may be the task's waking. */
WALK_INLINE void change_state(__u8 *slot, __u8 state)
{
    if (*slot & TASK_WATCHED && watch == WATCH_ARMED) {
        watch = bpf_ktime_get_ns();
        struct record_header record = {.kind = RECORD_WAKE};
        send(&record, sizeof(record), true);
    }
    *slot = state | TASK_CHANGED;
}

WALK_INLINE void set_state(__u32 tid, __u8 state)
{
    __u8 *slot = task_slot(tid);
    if (slot)
        change_state(slot, state | (*slot & TASK_HISTORY));
}

WALK_INLINE __u32 pid_of(struct task_struct *task)
{
    return config.pid_namespace ? tid_of(task->group_leader) : (__u32)task->tgid;
}

/* Tells how a wait that was sent goes on. If this is lost, the loader finds out from the byte. */
WALK_FUNCTION int send_progress(__u32 kind, __u32 pid, __u32 tid)
{
    const struct followed *process = bpf_map_lookup_elem(&followed, &pid);
    if (!process)
        return 0;
    struct task_record record = {{kind, 0, pid, process->serial}, bpf_ktime_get_ns(), tid};
    return send(&record, sizeof(record), false);
}

WALK_INLINE void enter_cpu(struct task_struct *task, __u32 tid)
{
    __u8 *slot = task_slot(tid);
    if (!slot)
        return;
    if (*slot & TASK_REPORTED)
        send_progress(RECORD_RESUMED, pid_of(task), tid);
    change_state(slot, TASK_ON_CPU | (*slot & TASK_HISTORY));
}

/* The task is still the current one, so its memory can be read. */
WALK_INLINE void fall_asleep(struct task_struct *task, __u32 tid)
{
    __u8 *slot = task_slot(tid);
    if (!slot)
        return;
    enum task_state state = sleep_state_of(task);
    __u8 history = *slot & TASK_HISTORY;
    __u8 outcome = state == TASK_ASLEEP
                       ? sample_wait(pid_of(task), tid, history, kernel_state_of(task))
                       : TASK_SLEPT_UNSENT;
    change_state(slot, state | outcome | (outcome == TASK_REPORTED ? 0 : history));
}

/* The task whose CPU the loader has taken. It would be running, were the loader not looking. */
__u32 displaced;

SEC("tp_btf/sched_switch")
int on_switch(const __u64 *arguments)
{
    bool preempted = arguments[0];
    struct task_struct *task = (struct task_struct *)arguments[1];
    struct task_struct *next_task = (struct task_struct *)arguments[2];
    __u32 previous = tid_of(task), next = tid_of(next_task);
    if (config.slices) {
        end_slice(task->pid, pid_of(task), previous, task->se.sum_exec_runtime);
        begin_slice(next_task->pid, pid_of(next_task), next, next_task->se.sum_exec_runtime);
    }
    __u32 waiting = displaced;
    if (waiting && (previous == config.loader || next == waiting)) {
        set_state(waiting, TASK_WAITING);
        displaced = 0;
    }
    if (!preempted && kernel_state_of(task))
        fall_asleep(task, previous);
    else if (next == config.loader)
        displaced = previous;
    else
        set_state(previous, TASK_WAITING | TASK_WAS_PREEMPTED);
    enter_cpu(next_task, next);
    return 0;
}

/* A task can be woken before it has left its CPU. */
SEC("tp_btf/sched_wakeup")
int on_wakeup(const __u64 *arguments)
{
    struct task_struct *task = (struct task_struct *)arguments[0];
    __u32 tid = tid_of(task);
    __u8 *slot = task_slot(tid);
    if (!slot || (*slot & TASK_STATE_MASK) == TASK_ON_CPU)
        return 0;
    if (*slot & TASK_REPORTED)
        send_progress(RECORD_WOKEN, pid_of(task), tid);
    change_state(slot, TASK_WAITING | (*slot & (TASK_HISTORY | TASK_REPORTED)));
    return 0;
}
