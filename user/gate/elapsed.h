/* How long a run took, and for how much of that all of its threads were blocked. */
#pragma once

#include "profile/profile.h"

struct stretch {
    uint64_t thread;
    uint64_t start_ns, end_ns;
    bool is_wait;
};

/* All zeroes is an empty one. */
typedef VEC(struct stretch) stretch_list;

/* Takes a sample of time, or with `is_wait` one of waits. */
void stretches_add(stretch_list *stretches, const struct profile *profile,
                   const struct sample *sample, bool is_wait);

struct elapsed {
    uint64_t span_ns;    /* from the first stretch to the last */
    uint64_t blocked_ns; /* while some thread was in a wait, and none on a CPU or waiting for one */
};

/* It reorders and moves the stretches. */
struct elapsed elapsed_of(stretch_list *stretches);
