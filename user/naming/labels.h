/* Turns the values that the walker copied into the profile's labels, within limits. */
#pragma once

#include "label_values.h"
#include "profile/profile.h"

/* Of each key, while the profile's tables last. Later ones all become "[other]". */
#define MAX_LABEL_VALUES 10000

/* Fiber-local variables: those that samples carry, and one without which none is taken. */
struct label_options {
    const char *keys[MAX_LABELS - 1];
    size_t count;
    const char *when; /* or NULL */
};

/* All zeroes is one without keys. */
struct labeller {
    struct label_keys keys;
    const char *names[MAX_LABELS];
    size_t shown; /* the keys of --label come first, and one of --when alone is left out */

    struct map values[MAX_LABELS]; /* by the hash of each that has been met */
    uint32_t generation;           /* of the profile in which they were */
};

void labeller_init(struct labeller *labeller, const struct label_options *options);
void labeller_deinit(struct labeller *labeller);

/* What the walkers are to look for. */
struct label_keys label_keys_of(const struct label_options *options);

/* The profile's id of the set. */
uint32_t labeller_intern(struct labeller *labeller, struct profile *profile,
                         const struct label_value *values);
