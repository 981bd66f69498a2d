/* How near runs lie to the start or the end of the recording. */
#pragma once

#include "profile/profile.h"

/*
 * By run: if it has the first or the last sample of a thread, how far that is from that end of the
 * recording; otherwise UINT64_MAX. The caller frees it.
 */
uint64_t *find_run_margins(const struct profile *profile);
