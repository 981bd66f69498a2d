/*
 * Idle time: a thread that waits for work, as a pool does on its queue, a reaper in its sleep, a
 * server for a connection, or a main thread for the others. It is told from the stack and from what
 * the thread and its process do in the rest of the profile. In doubt a wait is not idle, since idle
 * time is hidden.
 */
#pragma once

#include "analysis/wait_shape.h"

/* What a whole profile shows. Its keys are hashes, so they hold for any part of that profile. */
struct idle_evidence {
    struct map takers;    /* a step that takes work, to 1 + the first line on which it does */
    struct map times;     /* of a thread; and of a thread within a step, or pausing in it */
    struct map processes; /* to its PROCESS_* flags */
};

/* All zeroes is one for which nothing is idle. */
struct idle {
    const struct profile *profile;
    const struct idle *whole;
    struct idle_evidence evidence; /* empty if there is a whole */
    VEC(struct wait_shape) shapes;
    struct map shape_index; /* stack to 1 + shape */
};

/*
 * For the samples that `profile` has now. If it is a part of another, give that one's as `whole`,
 * so that a filter changes nothing; otherwise NULL. Both must outlive it.
 */
void idle_init(struct idle *idle, const struct profile *profile, const struct idle *whole);
void idle_deinit(struct idle *idle);

/* For one of the profile's samples of time, or one of its waits. */
bool idle_holds(const struct idle *idle, const struct sample *sample);
