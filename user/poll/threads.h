/* The tasks of one polled Ruby, its threads, and which of those runs on which. */
#pragma once

#include "base/nanoseconds.h"
#include "poll/weights.h"
#include "proc/task_files.h"
#include "ruby/threads.h"

/* A task that is on a CPU has its clock brought up to date at each tick of the scheduler. */
#define SCHEDULER_TICK_NS (11 * NS_PER_MS)

struct polled_task {
    struct task_files files;
    struct task_clock clock; /* when it was last read */
    bool has_clock;
    bool is_gone;
    bool runs_ruby;     /* it has been seen to be some Ruby thread's own */
    uint64_t active_ns; /* when it was last known to have run */
    uint64_t thread;    /* the last that was seen on it, or zero */

    /* In cpu mode. */
    bool is_established; /* its clock was read before this window began */
    bool was_on_cpu;
    bool was_moving; /* its stack, since it was last found off a CPU with its GVL */
    struct cpu_account account;

    int64_t unshown_wait_ns; /* in wall mode: for a CPU, which no tick has stood for */
};

struct polled_thread {
    uint64_t address;
    uint64_t native; /* for which `tid` was found */
    pid_t tid;
    bool is_coroutine;
};

struct polled_gvl {
    uint64_t holder;
    struct ruby_gvl now;
};

struct polled_threads {
    pid_t pid;
    struct map tasks;   /* by tid */
    struct map threads; /* by address */
    VEC(struct polled_gvl) gvls;
    uint64_t ractors; /* the ruby_ractor_list_hash() for which those were listed */
    bool is_current;
    bool has_coroutines;
    struct proc_tasks tids;
};

void polled_threads_init(struct polled_threads *threads, pid_t pid);
void polled_threads_deinit(struct polled_threads *threads);

/* Reads each GVL, and lists the threads again if they have changed. False if it cannot. */
bool polled_threads_update(struct polled_threads *threads, const struct ruby *ruby, uint64_t now);

bool polled_threads_is_owner(const struct polled_threads *threads, uint64_t thread);

/* The task that a thread is on; or NULL if it has none, or has ended. */
struct polled_task *polled_threads_task_of(struct polled_threads *threads, const struct ruby *ruby,
                                           const struct ruby_thread *view, uint64_t now);

/* The same, for a thread that it reads first. */
struct polled_task *polled_threads_locate(struct polled_threads *threads, const struct ruby *ruby,
                                          uint64_t address, struct ruby_thread *view, uint64_t now);

/* Adds the tasks that /proc has. */
void polled_threads_list_tasks(struct polled_threads *threads, uint64_t now);

/* Frees the tasks that were found to be gone. */
void polled_threads_sweep(struct polled_threads *threads);

/* Reads its clock, or finds that it is gone. Returns by how much that has advanced since last. */
struct task_clock polled_task_advance(struct polled_task *task, uint64_t now);

/* 'R', 'S' and so on; or zero, as when it finds that the task is gone. */
char polled_task_state(struct polled_task *task);
