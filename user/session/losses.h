/* The counters of a session's profiles added up, and what they mean for its figures, in words. */
#pragma once

#include "profile/profile.h"

/* All zeroes is an empty sum. */
void losses_add(struct counters *sum, const struct counters *more);
void losses_deinit(struct counters *sum);

/* Sentences to free(), or NULL if nothing is missing. Stacks count only with `shows_stacks`. */
char *losses_describe(const struct counters *counters, bool shows_stacks);
