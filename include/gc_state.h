/* What BPF and the loader tell each other about Ruby's allocator and its collector. */
#pragma once

#include <linux/types.h>

/* From 3.2 on there is a pool of pages for each size of slot, twice the size of the one before. */
#define GC_POOLS 5
#define GC_SMALLEST_SLOT 40

/* An object that has survived so many markings is old, and only a major run can free it. */
#define GC_OLD_AGE 3

/*
 * For each pool a Ractor has a page in use, and before that word the list of its free slots. Taking
 * the next page is a *refill*.
 */
struct allocator {
    __u64 main_cache;   /* the address of the main Ractor's first page in use; zero if unknown */
    __u32 ractor_cache; /* the offset of the same in any Ractor, or of a pointer that leads to it */
    __u32 cache_offset; /* from that pointer; zero if there is none */
    __u16 pools;
    __u16 stride;
    __u16 list_distance;   /* how far before its page a pool has its list */
    __u16 page_free_slots; /* offsets in a page's descriptor */
    __u16 page_free_list;
    __u16 counts_in_cache; /* from 4.0 on, the word after a page counts objects until a flush */
    __u16 wakes_at_refill; /* the loader is waiting to learn where the refill is */
    __u16 is_wanted;       /* the loader is waiting for a chance to find all this */
};

/* The collector's state, as GC.stat and GC.latest_gc_info would tell it. */
struct gc_reading {
    __u64 runs;
    __u64 major_runs;
    __u64 compactions;
    __u64 time_ns; /* zero if this Ruby does not measure it */
    __u32 flags;   /* see vm.h */
    __u32 reason;  /* of the latest run */
};

/* How many objects a VM has allocated. Up to 3.2, the first count is of all pools. */
struct allocated {
    __u64 by_pool[GC_POOLS];
};

/* Past so many traps in a row that were no refills, a breakpoint is of no use. */
#define MAX_MISSED_TRAPS 200

/* An allocation that made a refill. The object is not in its slot yet. */
struct refill {
    __u64 slot;        /* zero if the page was yet to be stored; then only `instruction` is set */
    __u64 instruction; /* the next after the one that stored the page */
    __u64 cache;
    __u32 markings; /* how many the collector has completed */
    __u32 cost_ns;  /* of taking the sample */
    __u16 free_slots;
    __u8 pool;
    __u8 pools_in_use; /* a bit for each that has a page */
    __u8 is_draw;      /* no refill, but one of OBJECTS_PER_DRAW; only `pool` is set */
};

/* A watchpoint on a list of free slots traps at each object. One in so many is sampled.
 */
#define OBJECTS_PER_DRAW 32
