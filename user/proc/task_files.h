/* A task's `stat` and `schedstat`, for whoever reads them a hundred times a second. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct task_stat {
    char state; /* as in ps(1) */
    pid_t parent;
    bool is_leader; /* of its process */
    bool is_fork;   /* it has run no exec since */
    uint64_t threads;
    uint64_t cpu_ns; /* in hundredths of a second */
    uint64_t start_time;
    uint64_t mapped_bytes;
    uint64_t code, stack; /* where its program's begin; zero while it has none */
};

/* The time of a task that is on a CPU is behind by up to a tick of the scheduler. */
struct task_clock {
    uint64_t run_ns;
    uint64_t wait_ns; /* for a CPU; a wait counts once it has ended */
    uint64_t turns;   /* on a CPU; zero if the kernel does not count them */
};

struct task_files {
    pid_t pid;
    pid_t tid;
    int fds[2]; /* each stays open only while descriptors are plentiful */
    bool is_read_once;
};

static inline struct task_files task_files_of(pid_t pid, pid_t tid)
{
    return (struct task_files){pid, tid, .fds = {-1, -1}};
}

void task_files_close(struct task_files *files);

/* Each gives zero, with errno, if the task has gone or rbpf is out of descriptors. */
char task_read_state(struct task_files *files);
bool task_read_clock(struct task_files *files, struct task_clock *clock);

/* Of any task, once. */
bool proc_read_stat(pid_t tid, struct task_stat *stat);
