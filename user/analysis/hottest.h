/* Self time by Ruby method, added up as a recording goes by, in memory that does not grow with it.
 */
#pragma once

#include "profile/profile.h"

/* Methods met after this many others count as one. */
#define HOTTEST_MAX_METHODS 20000

/* All zeroes is an empty one. */
struct hottest {
    struct profile digest; /* a sample for each method, with that one frame for its stack */
    struct map samples;    /* by the method's name and place, to one more than an index */
    id_list by_frame;      /* likewise, or zero; of the profile's `generation` */
    uint32_t generation;
};

void hottest_deinit(struct hottest *hottest);

/* Adds the samples that `profile` holds at the moment. */
void hottest_add(struct hottest *hottest, const struct profile *profile);

/* The method with the most time so far, or NULL. */
const char *hottest_name(const struct hottest *hottest);
