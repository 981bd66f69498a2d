/* What no header describes, because CRuby keeps it within one source file. */
#pragma once

#include "cruby_tables.h"
#include "layout/layout.h"

/* iseq.c: succ_index_table has 7-bit ranks for the first positions, then a block for every 512. */
#define SUCC_IMMEDIATE_POSITIONS 54
#define SUCC_RANKS_PER_WORD 9
#define SUCC_BLOCK_POSITIONS 512

struct succ_block {
    uint32_t rank;
    uint64_t word_ranks; /* seven of 9 bits each */
    uint64_t bits[SUCC_BLOCK_POSITIONS / 64];
};

/* gc.c: how far objspace's minor_gc_count, then major_gc_count, lies before GC.count. */
static inline uint32_t gc_counts_distance(struct ruby_version version)
{
    return ruby_version_at_least(version, 3, 0)   ? 56
           : ruby_version_at_least(version, 2, 7) ? 48
                                                  : 40;
}

/* gc.c: up to 3.2, total_allocated_objects is the word after objspace's flags. */
#define GC_ALLOCATED_AFTER_FLAGS 8

/* Later it is kept by each heap. A heap begins with its size of slot, twice that of the one before.
 */
#define GC_HEAPS 5
#define GC_SMALLEST_SLOT 40

static inline uint32_t gc_allocated_in_heap(struct ruby_version version)
{
    return ruby_version_at_least(version, 4, 0)   ? 40
           : ruby_version_at_least(version, 3, 4) ? 32
                                                  : 48;
}

/* shape.h: from 4.0 on, a shape's id has flags above this index. */
#define SHAPE_INDEX_MASK ((1 << 19) - 1)

/* thread_sync.c: where a mutex keeps its holder, a thread up to 2.7 and from 4.0, else a fiber. */
static inline uint32_t mutex_holder_offset(struct ruby_version version)
{
    return ruby_version_at_least(version, 4, 0) ? 8 : 0;
}
