/* Keeps the stacks and numbers of a profile within what a file can hold. */
#pragma once

#include "profile/profile.h"

#define PROFILE_MAX_AMOUNT ((1ULL << 62) - 1) /* a sample's start or weight; a duration */
#define PROFILE_MAX_UNIX_NS ((1ULL << 63) - 1)
#define PROFILE_MAX_ENTRIES (1U << 28) /* samples; stack nodes; any other table's entries */

/* The depth of each stack so far. Begin with an empty one, and empty it when the tables restart. */
typedef VEC(uint16_t) depth_list;

static inline bool is_too_deep(const depth_list *depths, size_t stack)
{
    return stack && !depths->items[stack];
}

/* Whether there is nothing to cut. It brings `depths` up to date. */
bool profile_is_within_limits(const struct profile *profile, depth_list *depths);

/*
 * Puts a marker for the middle of each sample's stack that is too deep, and the largest value for a
 * number that is too large, and counts both. Ids stay valid. It brings `depths` up to date.
 */
void profile_cut_to_limits(struct profile *profile, depth_list *depths);

/* Fails once the profile has outgrown PROFILE_MAX_ENTRIES. */
bool profile_check_size(const struct profile *profile, struct error *err);
