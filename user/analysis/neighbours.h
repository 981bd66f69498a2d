/* A method's callers and callees as people mean them: past the frames that only pass a call on. */
#pragma once

#include "analysis/tally.h"

/* The frames that were stepped over, from the caller's side to the callee's. */
struct route {
    const struct site *first; /* NULL if there were none */
    const struct site *last;
    uint32_t length;
    uint64_t total;
};

struct neighbours {
    tally entries;        /* by bucket, as from tally_callers() */
    struct route *routes; /* by bucket: the one that has the most of its time */
};

/*
 * The nearest application code on that side of each call. Where there is none, the nearest frame
 * that is not an iterator, a wrapper or the like. A method's own blocks count as part of it.
 */
void neighbours_init(struct neighbours *neighbours, const struct view *view,
                     const struct buckets *buckets, uint32_t subject, bool callers);
void neighbours_deinit(struct neighbours *neighbours);
