/* Turns the values of --label into the profile's strings, within limits. */
#pragma once

#include "naming/values.h"
#include "profile/profile.h"

/* Of each key, while the profile's tables last. Later ones all become "[other]". */
#define MAX_LABEL_VALUES 10000

/* Begin it with the first two members, and zeroes. */
struct labeller {
    struct profile *profile;
    const struct rule_set *set;
    struct map values[MAX_LABELS]; /* by the hash of each that has been met */
    bool was_set[MAX_LABELS];
};

/* Frees all that it holds of the profile's tables, and leaves it usable. */
void labeller_forget(struct labeller *labeller);

/* The string for a value that is set. */
uint32_t labeller_intern(struct labeller *labeller, size_t label,
                         const struct context_value *value);

/* The set of those labels whose string is not zero. */
uint32_t labeller_set(const struct labeller *labeller, const uint32_t values[MAX_LABELS]);

/* Adds a note for each label that has never had a value. */
void labeller_note_unset(const struct labeller *labeller);
