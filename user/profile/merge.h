/* Adds one profile to another. */
#pragma once

#include "profile/profile.h"

/*
 * `into` is fresh, which makes it a copy, or holds loaded files. Samples are put on one clock and
 * keep their metrics; processes with the same pid and identity become one. It fails if the modes or
 * the metrics disagree, or the result is too large, and `into` is then good only for
 * profile_deinit().
 */
bool profile_merge(struct profile *into, const struct profile *from, struct error *err);
