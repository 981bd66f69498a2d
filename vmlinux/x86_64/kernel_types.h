/* The kernel's types, with only the members in use. CO-RE finds their offsets at load time. */
#pragma once

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

typedef struct {
    int counter;
} atomic_t;

struct signal_struct {
    atomic_t live;
};

struct thread_struct {
    unsigned long fsbase;
};

struct rq {
    __u64 prev_steal_time_rq;
};

struct cfs_rq {
    struct rq *rq;
};

struct sched_entity {
    struct cfs_rq *cfs_rq;
};

#define PF_EXITING 0x4

struct task_struct {
    struct sched_entity se;
    unsigned int __state;
    void *stack;
    unsigned int flags;
    struct mm_struct *mm;
    unsigned long jobctl;
    unsigned int in_execve : 1;
    int pid;
    int tgid;
    __u64 start_time;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct signal_struct *signal;
    struct thread_struct thread;
};

struct task_struct___5_10 {
    long state;
};

#pragma clang attribute pop

/* CO-RE looks these up by name, to tell which helpers the kernel has. */
enum bpf_func_id___probe {
    BPF_FUNC_task_pt_regs___probe,
};
