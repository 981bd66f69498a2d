/* The frames of files that are being loaded: which file required which. */
#pragma once

#include "profile/profile.h"

/*
 * By stack: the innermost of it and its ancestors whose frame is the top level of a required file,
 * or 0. The caller frees it.
 */
uint32_t *find_file_frames(const struct profile *profile);

static inline const struct frame *leaf_frame(const struct profile *profile, uint32_t stack)
{
    return &profile->frames.items[profile->stacks.nodes.items[stack].frame];
}
