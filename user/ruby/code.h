/*
 * Reads what a tiny function returns, without running it. Functions such as rb_gc_count() only
 * follow a few pointers, and so give away addresses and offsets that no symbol or header has.
 */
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

/* False unless the function returns something that it reached by at least `loads` loads. */
bool code_trace(const struct memory *memory, uint64_t function, unsigned loads,
                struct trail *result);

/* What a function that indexes an array returns for its first item, or zero. */
uint64_t code_result_for_zero(const struct memory *memory, uint64_t function);

/*
 * The address from which an absolute trail makes its last load (`from_end` 0), the one before (1),
 * and so on. Zero if it cannot be followed that far.
 */
uint64_t trail_address(const struct memory *memory, const struct trail *trail, unsigned from_end);
