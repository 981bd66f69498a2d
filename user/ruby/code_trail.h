/* A value that traced code computes, as the way to it instead of as a number. */
#pragma once

#include "walk/memory.h"

#define TRAIL_MAX_LOADS 6

enum trail_root {
    TRAIL_UNKNOWN,
    TRAIL_ABSOLUTE,   /* it starts from zero */
    TRAIL_STATIC_TLS, /* from the thread pointer */
    TRAIL_MODULE_TLS, /* from the thread's block for `module` */
    TRAIL_STACK,
};

/* A value: add offsets[0] to the root, load from there, add offsets[1], and so on. */
struct trail {
    enum trail_root root;
    uint64_t module;
    unsigned loads;
    uint64_t offsets[TRAIL_MAX_LOADS + 1];
    unsigned shift; /* how far the result is then shifted right */
};

static inline struct trail trail_absolute(uint64_t value)
{
    return (struct trail){.root = TRAIL_ABSOLUTE, .offsets = {value}};
}

static inline struct trail trail_plus(struct trail trail, uint64_t offset)
{
    trail.offsets[trail.loads] += offset;
    return trail;
}

static inline bool trail_is_constant(const struct trail *trail)
{
    return trail->root == TRAIL_ABSOLUTE && !trail->loads;
}

static inline bool trail_is_zero(const struct trail *trail)
{
    return trail_is_constant(trail) && !trail->offsets[0];
}

static inline bool trail_is_thread_pointer(const struct trail *trail)
{
    return trail->root == TRAIL_STATIC_TLS && !trail->loads && !trail->offsets[0];
}

static inline bool trail_is_on_stack(const struct trail *place)
{
    return place->root == TRAIL_STACK && !place->loads;
}

struct trail trail_shifted_right(struct trail trail, unsigned bits);

/* One of the two must be absolute, and is taken at the value that it has now. */
struct trail trail_sum(const struct memory *memory, struct trail a, struct trail b);

/* What an absolute trail leads to now, before its shift. Zero if it cannot be followed. */
uint64_t trail_value(const struct memory *memory, const struct trail *trail);

/*
 * The address from which an absolute trail makes its last load (`from_end` 0), the one before (1),
 * and so on. Zero if it cannot be followed that far.
 */
uint64_t trail_address(const struct memory *memory, const struct trail *trail, unsigned from_end);
