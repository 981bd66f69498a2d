/* Reads the collector's counters, and the pages that a Ractor allocates from. */
#pragma once

#include "gc_state.h"
#include "walk/ruby_gc.h"

/* No count of runs or objects gets as high as a pointer. */
#define GC_MAX_COUNT (1ULL << 46)

/* A run counts itself before it marks. A free slot is taken again only once that has ended. */
WALK_INLINE __u32 gc_markings(const struct gc_reading *gc)
{
    return gc->runs - ((gc->flags & GC_MODE_MASK) == GC_MODE_MARKING);
}

/* Whether the latest run's reason and time are in place. Its sweeping may go on. */
WALK_INLINE bool gc_is_between_runs(const struct gc_reading *gc)
{
    return !(gc->flags & 1 << GC_RUNNING_BIT) && (gc->flags & GC_MODE_MASK) != GC_MODE_MARKING;
}

/* False if the collector is counting a run just now, or has been freed. */
WALK_INLINE bool ruby_read_gc_runs(struct ruby_reader *reader, struct gc_reading *reading)
{
    const struct vm_gc *gc = &reader->vm.gc;
    __u32 reason = GC_REASON_BEFORE_COUNTS + gc->reason_further, counts = (reason + 7) & ~7;
    __u32 last = gc->times[1] ?: gc->times[0] ?: gc->total;
    reading->flags = ruby_gc_flags(&reader->vm);
    if (!gc->flags || !ruby_load(reader, gc->counts - counts, counts + last + sizeof(__u64)))
        return false;
    reading->reason = ruby_part(reader, counts - reason);
    reading->runs = ruby_word(reader, counts + gc->total);
    reading->major_runs = ruby_word(reader, counts + GC_MAJOR_RUNS);
    reading->compactions = gc->compacting_flag ? ruby_word(reader, counts + GC_COMPACTIONS) : 0;
    reading->time_ns = (gc->times[0] ? ruby_word(reader, counts + gc->times[0]) : 0) +
                       (gc->times[1] ? ruby_word(reader, counts + gc->times[1]) : 0);
    return ruby_word(reader, counts) + reading->major_runs == reading->runs &&
           reading->runs < GC_MAX_COUNT;
}

/* Loads a Ractor's cache, from the first list of free slots on. */
WALK_INLINE bool ruby_load_cache(struct ruby_reader *reader, const struct allocator *allocator,
                                 __u64 cache)
{
    return cache && ruby_load(reader, cache - allocator->list_distance,
                              allocator->pools * allocator->stride);
}

/* These three are of the loaded cache. */
WALK_INLINE __u64 cache_free_list(const struct ruby_reader *reader,
                                  const struct allocator *allocator, __u32 pool)
{
    return ruby_word(reader, pool * allocator->stride);
}

WALK_INLINE __u64 cache_page(const struct ruby_reader *reader, const struct allocator *allocator,
                             __u32 pool)
{
    return pool < allocator->pools
               ? ruby_word(reader, pool * allocator->stride + allocator->list_distance)
               : 0;
}

WALK_INLINE __u8 cache_pools_in_use(const struct ruby_reader *reader,
                                    const struct allocator *allocator)
{
    __u8 pools = 0;
    for (__u32 pool = 0; pool < GC_POOLS; pool++)
        pools |= (cache_page(reader, allocator, pool) != 0) << pool;
    return pools;
}

/* Of the other Ractors, it lacks up to 1,023 objects a pool from 4.0 on. */
WALK_INLINE bool ruby_read_allocated(const struct vm_gc *gc, const struct allocator *allocator,
                                     struct allocated *allocated)
{
    __u64 all_bits = 0;
#pragma GCC unroll 5
    for (__u64 pool = 0; pool < GC_POOLS; pool++) {
        __u64 count = 0;
        if (pool < gc->allocated_count)
            count = walk_read_pointer(gc->allocated + pool * gc->allocated_stride);
        if (allocator->counts_in_cache)
            count += (__u16)walk_read_word(allocator->main_cache + pool * allocator->stride +
                                           sizeof(__u64));
        all_bits |= allocated->by_pool[pool] = count;
    }
    return all_bits && all_bits < GC_MAX_COUNT;
}
