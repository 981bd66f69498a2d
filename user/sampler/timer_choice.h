/*
 * Chooses between a timer on every CPU and one on each thread. The first kind interrupts CPUs that
 * the target does not use. The second is stopped and started at each of its context switches, and
 * would lose the last part of a period of each new thread or process, which is most of a short job.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Totals so far. */
struct timer_usage {
    uint64_t time_ns;
    uint64_t sampled_ns; /* the CPU time of the followed processes */
    uint64_t switches;   /* their context switches */
    uint64_t tasks;      /* how many threads, processes and programs they have started */
};

/* Begin it with the first member, and zeroes. */
struct timer_choice {
    struct timer_usage last;
    uint64_t suitable_ns; /* for how long threads' timers would have been the cheaper */
    unsigned returns;     /* from those, to the CPUs' */
};

/* Whether threads should have the timers from now on. Call it about once a second. */
bool timer_choice_review(struct timer_choice *choice, struct timer_usage now, bool are_on_threads,
                         uint64_t cpus, uint64_t period_ns);

/* Threads' timers were given up. The next try waits twice as long. */
void timer_choice_note_return(struct timer_choice *choice);
