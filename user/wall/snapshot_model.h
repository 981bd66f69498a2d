/* What a snapshot holds. Its ids are those of its own profile. */
#pragma once

#include <sys/types.h>

#include "profile/profile.h"

struct snapshot_options {
    const char *btf_path; /* or NULL */
    bool fibers;
    bool no_context;
};

struct snapshot_stack {
    id_list frames;     /* from the root on */
    uint32_t work;      /* label: with the keys of `enum work_key` */
    bool lacks_context; /* some value of `work` could not be read, and is absent */
};

enum fiber_phase {
    PHASE_CURRENT,   /* its thread is in it */
    PHASE_WAITING,   /* it has left a wait to its thread's scheduler */
    PHASE_RESUMING,  /* it has resumed another, which has not yet yielded */
    PHASE_SUSPENDED, /* it has yielded or transferred */
    PHASE_CREATED,   /* it has not begun, and has no stack */
};

enum fiber_mutex {
    MUTEX_NONE,
    MUTEX_HELD,           /* by `mutex_holder` */
    MUTEX_HOLDER_ENDED,   /* without unlocking it */
    MUTEX_HOLDER_UNKNOWN, /* it has been collected, or is younger than the list */
};

struct snapshot_fiber {
    struct snapshot_thread *thread;
    uint32_t index; /* among its thread's */
    uint32_t block; /* string: where the one that it was given begins */
    enum fiber_phase phase;
    enum thread_state state; /* of one that is current or waiting */
    enum fiber_mutex mutex;  /* that it waits for */
    struct snapshot_fiber *mutex_holder;
    struct snapshot_fiber *resumed; /* by one that is resuming */
    bool is_awaited;                /* it is some other's `mutex_holder` */
    bool is_deadlocked;
    struct snapshot_stack stack;
};

struct snapshot_thread {
    uint32_t name;   /* string */
    uint32_t tid;    /* zero if it has no native thread */
    uint32_t ractor; /* counted from one, which is the main Ractor */
    enum thread_state state;
    bool holds_gvl;
    bool has_scheduler;
    bool is_deadlocked; /* it is one of a ring, each waiting for a Mutex that the next one holds */
    const struct snapshot_thread *mutex_holder; /* or NULL */
    struct snapshot_stack stack;
    VEC(struct snapshot_fiber *) fibers; /* the current one first, and equal stacks together */
};

struct snapshot {
    struct profile profile; /* has no samples, but the frames and any notes */
    pid_t pid;
    char *title; /* or NULL */
    char version[16];
    bool has_fibers;
    VEC(struct snapshot_thread) threads;
};

static inline size_t snapshot_thread_index(const struct snapshot *snapshot,
                                           const struct snapshot_thread *thread)
{
    return (size_t)(thread - snapshot->threads.items);
}

static inline const char *snapshot_fiber_state(const struct snapshot_fiber *fiber)
{
    static const char *const names[] = {[PHASE_RESUMING] = "resuming",
                                        [PHASE_SUSPENDED] = "suspended",
                                        [PHASE_CREATED] = "created"};
    return names[fiber->phase] ?: state_name(fiber->state);
}
