/* Decides at which ticks a sampler tells the loader of the collector's runs. */
#pragma once

#include "config.h"
#include "walk/ruby_allocator.h"

/*
 * Ruby 3.1 and 3.2 add to GC.total_time only just after they have left the collector. If that clock
 * has been turned off instead, the next run ends the wait.
 */
WALK_INLINE bool awaits_time(const struct gc_watch *watch, const struct gc_reading *gc)
{
    return watch->was_timed && gc->runs == watch->runs_sent && gc->time_ns == watch->time_sent;
}

/* Takes the reading of a tick, and returns whether a RECORD_GC is due. */
WALK_INLINE bool gc_watch_tick(struct gc_watch *watch, const struct gc_reading *gc, __u32 halvings)
{
    watch->gc_ticks += (__u64)(gc->flags >> GC_RUNNING_BIT & 1) << halvings;
    if (!gc_is_between_runs(gc) || watch->runs_sent == gc->runs + 1 || awaits_time(watch, gc))
        return false;
    watch->runs_sent = gc->runs + 1;
    watch->was_timed = gc->time_ns != watch->time_sent;
    watch->time_sent = gc->time_ns;
    return true;
}
