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
};

#define TASK_STATE_MASK 3

/* BPF sets this with each change, and the loader clears it. */
#define TASK_CHANGED 4

/* The loader sets this to be told of the task's waking, and each change clears it. */
#define TASK_WATCHED 8
