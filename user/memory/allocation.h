/* One sampled allocation, from its trap until it has its weight and its object has died. */
#pragma once

#include "naming/sample_sink.h"

struct allocation {
    struct named_sample named; /* without a context if --when excludes it */
    uint64_t time;
    uint64_t slot;
    uint64_t flags; /* of its object; zero until those and its class are known */
    uint64_t class;
    double estimate;   /* of the objects that it stands for, by its page and its window */
    uint64_t objects;  /* the same, once scaled to Ruby's own count */
    uint32_t markings; /* that had been completed when it was born */
    uint32_t survived; /* the same, when it was last seen alive */
    uint32_t thinning; /* it stands for so many survivors */
    uint8_t pool;
    bool is_held;     /* it waits for `objects` */
    bool is_followed; /* its object may be alive */
    bool is_retained; /* and was, after a marking */
    bool is_aside;    /* the ids of `named` are not the profile's: see retained.h */
};

typedef VEC(struct allocation *) allocation_list;

static inline uint64_t pool_slot_size(size_t pool)
{
    return (uint64_t)GC_SMALLEST_SLOT << pool;
}

/* Call it after clearing `is_held` or `is_followed`. */
static inline void allocation_free_if_done(struct allocation *allocation)
{
    if (!allocation->is_held && !allocation->is_followed)
        free(allocation);
}
