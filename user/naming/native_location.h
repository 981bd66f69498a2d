/* The frames that stand in a profile for one address of native code. */
#pragma once

#include "codemap/library.h"
#include "profile/profile.h"

struct native_location {
    uint64_t function; /* the link-time address of its start */
    uint16_t traits;   /* enum weave_trait */
    uint16_t count;    /* the function, and then those inlined into it */
    uint32_t frames[]; /* `count` frames, then the same again with FRAME_DISPATCH */
};

/* To free(). `address` is as linked. It is slow unless library_is_loaded(). */
struct native_location *native_location_create(struct library *library, struct profile *profile,
                                               uint64_t address);
