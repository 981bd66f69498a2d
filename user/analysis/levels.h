/* Tells which samples of a level count: those of each process that have the latest start. */
#pragma once

#include "profile/profile.h"

/* All zeroes is that of a profile with no level. */
struct levels {
    const struct profile *profile;
    uint64_t *last_starts; /* by process, and then by metric */
};

/* Readings outside the period play no part. No other filter does: it may leave nothing of the last.
 */
void levels_init(struct levels *levels, const struct profile *profile, uint64_t since_ns,
                 uint64_t until_ns);
void levels_deinit(struct levels *levels);

/* False for a reading that a later one replaces, and for one that only says that nothing is left.
 */
bool levels_count(const struct levels *levels, const struct sample *sample);

/* Drops those, and gives the others one start, so that their processes may be merged. */
void levels_keep_last(struct profile *profile);
