/* Tells what a thread that is on a CPU is doing there. */
#pragma once

#include "records.h"
#include "walk/ruby_gc.h"

/*
 * The mode stays set between the steps of a lazy sweep or an incremental marking, while Ruby code
 * runs. Only 2.7 compacts without saying that the collector runs.
 */
WALK_INLINE enum activity gc_activity(const struct vm_gc *gc, __u32 flags)
{
    __u32 mode = flags & GC_MODE_MASK;
    bool compacts = flags & gc->compacting_flag;
    if (!(flags & 1 << GC_RUNNING_BIT))
        return compacts && !mode ? ACTIVITY_GC_COMPACT : ACTIVITY_RUNNING;
    if (mode == GC_MODE_SWEEPING)
        return compacts ? ACTIVITY_GC_COMPACT : ACTIVITY_GC_SWEEP;
    return mode == GC_MODE_COMPACTING ? ACTIVITY_GC_COMPACT : ACTIVITY_GC_MARK;
}

/*
 * The flags are the whole VM's. With several Ractors, the one that collects holds its lock.
 * From 4.1 on each has flags of its own, and only a global run sets them all.
 */
WALK_INLINE enum activity owner_activity(const struct vm *vm, __u64 ractor, __u32 gc_flags)
{
    if (unlikely(vm->gc.objspace)) {
        gc_flags = gc_flags_at(&vm->gc, gc_flags_of_ractor(&vm->gc, ractor));
        if (!(gc_flags & 1 << GC_GLOBAL_BIT))
            return gc_activity(&vm->gc, gc_flags);
    }
    enum activity activity = gc_activity(&vm->gc, gc_flags);
    if (activity == ACTIVITY_RUNNING || !vm->lock_owner)
        return activity;
    __u64 collector = walk_read_word(vm->lock_owner);
    return !collector || collector == ractor ? activity : ACTIVITY_RUNNING;
}

/* `ractor` is zero up to 2.7. */
WALK_INLINE enum activity ruby_activity(const struct vm *vm, __u64 thread, __u64 ractor,
                                        __u32 gc_flags)
{
    if (!vm->gvl_owner)
        return ACTIVITY_RUNNING;
    return walk_read_word(ractor + vm->gvl_owner) == thread ? owner_activity(vm, ractor, gc_flags)
                                                            : ACTIVITY_NOGVL;
}
