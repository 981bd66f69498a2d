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

/* The collector's flags, or zero. */
WALK_INLINE __u32 ruby_gc_flags(const struct vm *vm)
{
    __u32 flags = 0;
    if (vm->gc.flags)
        walk_read(&flags, sizeof(flags), vm->gc.flags);
    return flags;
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
    if (!gc->flags || !ruby_load(reader, gc->counts, gc->total + sizeof(__u64)))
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
