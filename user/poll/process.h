/* One program that is polled, and the samples of its threads. */
#pragma once

#include "poll/threads.h"
#include "process/table.h"
#include "ruby/observer.h"

/* What all polled processes share. */
struct polling {
    struct ruby_observer *observer;
    record_queue records; /* for the next drain */
    bool is_urgent;       /* one of those should not wait */
    uint8_t *task_states; /* in wall mode: see task_states.h */
    uint64_t now;         /* when this poll began */
    uint64_t period_ns;   /* at the present rate */
    uint32_t halvings;
    uint16_t generation;
    struct sampler_counters counters[COUNTER_SETS];
};

struct polled_sample {
    struct sample_record *record; /* to free() */
    size_t size;
    bool has_moved;              /* its thread was seen to run */
    struct cpu_account *account; /* while it is being weighed */
};

struct polled_process {
    struct polling *polling;
    struct record_header header;
    struct polled_threads threads;
    struct gc_watch gc;
    bool is_ruby;       /* and has been polled as that */
    uint64_t cpu_ns;    /* of all its tasks, up to where that has been accounted for */
    uint64_t active_ns; /* when that last grew */

    /* In cpu mode, samples are held until the end of a window, when the clocks are read. */
    VEC(struct polled_sample) held;
    size_t running;            /* how many of those the last poll took */
    struct cpu_account shared; /* of the tasks that have no account of their own */
    uint64_t window_ns;        /* when it began */

    int64_t ended_tasks_ns; /* in wall mode: the part of `cpu_ns` that is no known task's */
};

struct polled_process *polled_process_create(struct polling *polling, pid_t pid, uint64_t serial,
                                             uint64_t first_cpu_ns);
void polled_process_destroy(struct polled_process *process);

/* Adds the CPU time that it has used since the last call to the shared account. */
void polled_process_read_clock(struct polled_process *process);

/* For a program that is still being examined: sends a sample for each period of that time. */
void polled_process_send_early(struct polled_process *process);

/* Samples a task that runs. `thread` is NULL unless it is a Ruby thread's. */
struct polled_sample polled_process_sample(struct polled_process *process, const struct ruby *ruby,
                                           pid_t tid, const struct ruby_thread *thread);

/* Sends that, with a weight of so many ticks. */
void polled_process_send(struct polled_process *process, struct sample_record *record, size_t size,
                         uint64_t ticks);

/* Sends time for which there is no stack: because of `reason`, or as it ran no Ruby. */
void polled_process_send_stackless(struct polled_process *process, const struct polled_task *task,
                                   enum reason_id reason, uint64_t ticks);
