/* What the scheduler last did with each task: a byte by its tid, which the loader maps too. */
#pragma once

/* The kernel's PID_MAX_LIMIT. */
#define TASK_SLOTS (1 << 22)
#define TASK_SLOTS_PER_PAGE 4096

enum task_state {
    TASK_UNSEEN, /* it has been neither switched nor woken since sampling began */
    TASK_ASLEEP,
    TASK_WAITING, /* for a CPU */
    TASK_ON_CPU,
    TASK_STOPPED, /* by a signal, a debugger or the cgroup freezer */
};

#define TASK_STATE_MASK 7

/* BPF sets this with each change, and the loader clears it. */
#define TASK_CHANGED 8

/* The loader sets this to be woken by the task's next change, which clears it. */
#define TASK_WATCHED 16

/* Its wait was sent as a RECORD_BLOCKED. This lasts until it is on a CPU again. */
#define TASK_REPORTED 32

/* What else it has done since the last such record. */
#define TASK_WAS_PREEMPTED 64
#define TASK_SLEPT_UNSENT 128
#define TASK_HISTORY (TASK_WAS_PREEMPTED | TASK_SLEPT_UNSENT)

/*
 * The loader stores this in a shared word before it sleeps through its ticks. The first change of a
 * watched task replaces it with the time. A record could be lost, and the time must not be.
 */
#define WATCH_ARMED 1
