/* Cuts an interval into what a store takes: a series for each service, in parts within its limits.
 */
#pragma once

#include "agent/destination.h"
#include "profile/profile.h"

/* Takes a gzipped pprof profile. False ends the cutting. */
typedef bool part_taker(void *context, const series_labels *labels, const byte_buffer *pprof);

/*
 * The same profile and destination always give the same parts. It rewrites the samples of
 * `profile`, leaving out pids and threads: a store makes a series of each set of labels.
 */
bool series_cut(struct profile *profile, const struct destination *destination, part_taker *take,
                void *context);
