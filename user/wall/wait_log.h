/*
 * Puts one thread's sleeps in the kernel together into waits, and adds those to the profile. A wait
 * is held back until the next begins, as that may turn out to be more of the same.
 */
#pragma once

#include "wall/children.h"
#include "wall/thread_time.h"

/* What the innermost method of a wait has to do with child processes. */
enum child_use {
    CHILD_NONE,
    CHILD_RUNS,  /* it starts one and waits for it, in several sleeps that make one wait */
    CHILD_REAPS, /* it may wait for one to end */
};

/* A thread as the holder of a lock: two strings of the profile, or zeroes. */
struct holder {
    uint32_t name;
    uint32_t work;
};

struct wait {
    struct named_sample named;
    struct wait_facts facts; /* its `count` is zero if there is no wait */
    uint64_t start_ns;
    uint64_t length_ns; /* of the sleeps that have ended */
    uint64_t end_ns;    /* of the last of them */
    enum child_use child_use;
    uint32_t peer; /* string */
    struct holder holder;
    bool is_cut; /* it was added before it ended, so its further sleeps make no wait */
};

enum wait_phase {
    PHASE_NONE,
    PHASE_ASLEEP,
    PHASE_WOKEN, /* and not yet on a CPU */
};

/* A sleep of one kind may come between two that make one wait of another. */
enum wait_kind {
    KIND_PLAIN,
    KIND_GVL,
    KIND_INCIDENTAL, /* the program did not ask for it, so it counts only if it is long */
    KIND_COUNT,
};

/* All zeroes is an empty one. */
struct wait_log {
    enum wait_phase phase;
    uint64_t asleep_ns;  /* when the latest sleep began */
    uint64_t resumed_ns; /* and when the thread last came back from one */
    enum wait_kind kind; /* of that sleep */
    struct wait latest[KIND_COUNT];
};

/* Where the waits of a process go. Begin it with the first member, and zeroes. */
struct wait_output {
    const struct ticks *ticks; /* which has the sink */
    child_list children;
};

/* For a wait that only inspections saw. It is left out unless it was long. */
void wait_output_add_unsent(struct wait_output *output, const struct named_sample *named,
                            uint64_t start_ns, uint64_t length_ns);

enum child_use child_use_of(const char *method);

/* The wait of the latest sleep. */
static inline struct wait *wait_log_latest(struct wait_log *log)
{
    return &log->latest[log->kind];
}

/* With `was_futile`, the thread woke from its wait for the GVL without getting that. */
void wait_log_sleep(struct wait_log *log, struct wait_output *output, const struct wait *wait,
                    bool was_futile);
void wait_log_wake(struct wait_log *log, uint64_t time);

/* The end of the open wait will never be known, so it is counted as lost. */
void wait_log_abandon(struct wait_log *log, struct wait_output *output);

/* Adds the waits that have ended to the profile, but for those that may yet go on. */
void wait_log_flush(struct wait_log *log, struct wait_output *output, uint64_t now);

/* Adds them all, and an open one as far as it has come by `time`. No ids are kept. */
void wait_log_close(struct wait_log *log, struct wait_output *output, uint64_t time);
