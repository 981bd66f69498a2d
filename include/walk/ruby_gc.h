/*
 * Tells how long what was learnt about an object holds.
 *
 * An object seen on a stack stays in its place until the next marking ends, and an old one until
 * the next major GC begins. Each of those spans has a stamp, which cached facts are checked
 * against.
 */
#pragma once

#include "hash.h"
#include "walk/ruby_object.h"

/* A stamp leaves this many bits of a word free. */
#define STAMP_SPARE_BITS 16

struct gc_stamps {
    __u64 young;
    __u64 old;
    __u64 for_old_objects; /* `old`, unless the collector may yet find that they are garbage */
};

/* The flags at an address, with each bit where vm.h has it. */
WALK_INLINE __u32 gc_flags_at(const struct vm_gc *gc, __u64 address)
{
    __u32 flags = 0;
    walk_read(&flags, sizeof(flags), address);
    if (likely(!gc->objspace))
        return flags;
    return (flags & GC_MODE_MASK) | (flags >> gc->running_bit & 1) << GC_RUNNING_BIT |
           (flags >> gc->compacting_bit & 1) << GC_COMPACTING_BIT |
           (flags >> gc->global_bit & 1) << GC_GLOBAL_BIT;
}

/* The collector's flags, or zero. */
WALK_INLINE __u32 ruby_gc_flags(const struct vm *vm)
{
    return vm->gc.flags ? gc_flags_at(&vm->gc, vm->gc.flags) : 0;
}

/* From 4.1 on: the address of the flags of a Ractor's own collector. */
WALK_INLINE __u64 gc_flags_of_ractor(const struct vm_gc *gc, __u64 ractor)
{
    return walk_read_pointer(ractor + gc->objspace) + gc->flags_offset;
}

/*
 * Whether these counts tell of every run that can free an object. A global run counts itself only
 * as it ends, and in a fork the only Ractor may be another than the main one was.
 */
WALK_INLINE bool gc_counts_all_runs(const struct vm_gc *gc, __u32 flags)
{
    return likely(!gc->objspace) ||
           (!(flags & 1 << GC_GLOBAL_BIT) &&
            gc_flags_of_ractor(gc, walk_read_word(gc->only_ractor)) == gc->flags);
}

WALK_INLINE __u64 gc_stamp(__u64 seed, __u64 number)
{
    return hash_mix(seed, number) >> STAMP_SPARE_BITS;
}

/* `seed` tells processes apart. `unique` differs for each sample, so nothing matches it later. */
WALK_INLINE void ruby_gc_stamps(struct ruby_reader *reader, __u32 flags, __u64 seed, __u64 unique,
                                struct gc_stamps *stamps)
{
    const struct vm_gc *gc = &reader->vm.gc;
    stamps->young = stamps->old = stamps->for_old_objects = gc_stamp(seed, unique);
    if (!gc->flags || !gc_counts_all_runs(gc, flags) ||
        !ruby_load(reader, gc->counts, gc->total + sizeof(__u64)))
        return;
    __u64 minor = ruby_word(reader, 0), major = ruby_word(reader, GC_MAJOR_RUNS);
    __u64 count = ruby_word(reader, gc->total);

    /* A run counts itself a little before it starts marking. */
    __u32 mode = flags & GC_MODE_MASK;
    if (!mode && flags & 1 << GC_RUNNING_BIT && !(flags & gc->compacting_flag))
        return;

    /* No Ruby code runs between marking and compacting, so no slot is reused in between. */
    bool unswept = mode == GC_MODE_MARKING || flags & gc->compacting_flag;
    stamps->young = gc_stamp(seed, 2 * (count - unswept));
    stamps->old = minor + major == count ? gc_stamp(seed, 2 * major + 1) : stamps->young;
    stamps->for_old_objects = unswept ? stamps->young : stamps->old;
}
