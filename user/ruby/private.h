/* What no header describes, because CRuby keeps it within one source file. */
#pragma once

#include "cruby_tables.h"
#include "gc_state.h"
#include "layout/layout.h"
#include "vm.h"

/* iseq.c: succ_index_table has 7-bit ranks for the first positions, then a block for every 512. */
#define SUCC_IMMEDIATE_POSITIONS 54
#define SUCC_RANKS_PER_WORD 9
#define SUCC_BLOCK_POSITIONS 512

struct succ_block {
    uint32_t rank;
    uint64_t word_ranks; /* seven of 9 bits each */
    uint64_t bits[SUCC_BLOCK_POSITIONS / 64];
};

/* id_table.c: whether a table is an array of `struct id_table_item`. */
static inline bool ruby_id_tables_have_items(const struct layout *layout)
{
    return !ruby_version_at_least(layout->version, 4, 1) ||
           layout_has(layout, MEMBER_ID_TABLE_ITEMS);
}

/* gc.c: rbpf does not know the pages of such a heap, and takes all else from the layout. */
static inline bool ruby_has_gc_per_ractor(struct ruby_version version)
{
    return ruby_version_at_least(version, 4, 1);
}

/* gc.c: how far objspace's minor_gc_count, then major_gc_count, lies before GC.count. */
static inline uint32_t gc_counts_distance(struct ruby_version version)
{
    return ruby_version_at_least(version, 3, 0)   ? 56
           : ruby_version_at_least(version, 2, 7) ? 48
                                                  : 40;
}

/* gc.c: during_compacting. In 3.0.0 to 3.0.3 it has a second bit, and GC.compact sets only that. */
static inline uint32_t gc_compacting_flag(struct ruby_version version)
{
    bool has_two_bits = version.major == 3 && version.minor == 0 && version.patch <= 3;
    return ruby_version_at_least(version, 2, 7) ? (has_two_bits ? 3U : 1U) << GC_COMPACTING_BIT : 0;
}

/* gc.c: up to 3.2, total_allocated_objects is the word after objspace's flags. */
#define GC_ALLOCATED_AFTER_FLAGS 8

/* Later it is kept by each heap. A heap begins with its size of slot, twice that of the one before.
 */

static inline uint32_t gc_allocated_in_heap(struct ruby_version version)
{
    return ruby_version_at_least(version, 4, 0)   ? 40
           : ruby_version_at_least(version, 3, 4) ? 32
                                                  : 48;
}

/* The count of freed objects follows that one, or up to 3.2 GC.count. */
#define GC_FREED_AFTER 8

/* How far after GC.count the parts of GC.total_time lie: marking and sweeping, or both in one. */
struct gc_time_places {
    uint32_t first, second; /* zero for none */
};

static inline struct gc_time_places gc_time_places(struct ruby_version version)
{
    return ruby_version_at_least(version, 3, 3)   ? (struct gc_time_places){8, 32}
           : ruby_version_at_least(version, 3, 2) ? (struct gc_time_places){16, 0}
           : ruby_version_at_least(version, 3, 1) ? (struct gc_time_places){32, 0}
                                                  : (struct gc_time_places){0, 0};
}

/* gc.c: the bits of latest_gc_info, in the order of `enum gc_cause` and `enum gc_major_cause`. */
#define GC_CAUSE_BITS 0x100, 0x200, 0x400, 0x800, 0x1000
#define GC_MAJOR_CAUSE_BITS 0x01, 0x02, 0x04, 0x08, 0x20
#define GC_MAJOR_CAUSE_MASK 0xff

/* gc.c: up to 2.7, how far after its flags objspace has the page in use. */
static inline uint32_t gc_page_in_use_offset(struct ruby_version version)
{
    return ruby_version_at_least(version, 2, 7) ? 40 : 32;
}

/* From 3.4 on a Ractor points at its cache, in which a count and a list precede the first page. */
#define CACHE_FIRST_PAGE 16

/* shape.h: from 4.0 on, a shape's id has flags above this index. */
#define SHAPE_INDEX_MASK ((1 << 19) - 1)

/* thread_sync.c: where a mutex keeps its holder, a thread up to 2.7 and from 4.0, else a fiber. */
static inline uint32_t mutex_holder_offset(struct ruby_version version)
{
    return ruby_version_at_least(version, 4, 0) ? 8 : 0;
}

/*
 * The ring of its waiters follows the next mutex that its thread has. It is at either offset, since
 * patch releases of 3.x added the holder's thread before those.
 */
#define MUTEX_WAITERS_PLACES 16, 24

/* A waiter's node follows its fiber, which is NULL if its whole thread waits. */
#define WAITER_FIBER_TO_NODE 8

/* gc.c: a page's descriptor begins with counts and flags, of which the first is before_sweep. */
struct heap_page_format {
    uint32_t size;        /* of a body, which is aligned to it */
    uint32_t flags;       /* their offset */
    bool has_slot_size;   /* before the count of slots */
    bool list_has_header; /* heap_pages.sorted leads to its count; otherwise that follows it */
};

static inline struct heap_page_format heap_page_format(struct ruby_version version)
{
    bool has_slot_size = ruby_version_at_least(version, 3, 1);
    bool lacks_pinned_slots = version.major == 3 && version.minor == 2;
    return (struct heap_page_format){
        .size = ruby_version_at_least(version, 3, 2) ? 1 << 16 : 1 << 14,
        .flags = has_slot_size && !lacks_pinned_slots ? 12 : 8,
        .has_slot_size = has_slot_size,
        .list_has_header = ruby_version_at_least(version, 3, 4),
    };
}

#define HEAP_MAX_PAGE_SIZE (1 << 16)
#define HEAP_PAGE_SLACK 40 /* that older releases leave to malloc */
#define HEAP_LIST_HEADER 16

/* `start`, the free list and a node come before the bitmaps. The marks are the second of those. */
#define HEAP_START_TO_BITMAPS 32

/* The first is of objects without write barriers. From 3.3 on, two bits of age follow the sixth. */
#define HEAP_BITMAPS_BEFORE_AGES 6
#define GC_AGE_SHIFT 5 /* in an object's flags, up to 3.2 */
#define HEAP_BITMAP_WORDS(page_size) (((page_size) / GC_SMALLEST_SLOT + 64) / 64)

/* cont.c: where a fiber keeps its Fiber object. */
static inline uint32_t fiber_self_offset(struct ruby_version version)
{
    return ruby_version_at_least(version, 2, 7) ? 16 : 8;
}

/* How far its block, which its resumer follows, lies before its status. */
static inline uint32_t fiber_proc_distance(struct ruby_version version)
{
    return ruby_version_at_least(version, 3, 0) ? 24 : 16;
}
