/*
 * Turns control frames into `struct raw_frame`s, in two steps. Gathering notes a frame's addresses,
 * from memory that was copied already. Identifying finds its method's id, which on a cold CPU costs
 * a cache miss, and is needed only in a segment whose addresses have not been seen together before.
 */
#pragma once

#include "walk/ruby_env.h"
#include "walk/ruby_markers.h"

/* In place of a method entry that could not be found. */
#define NO_ENTRY 1

WALK_INLINE __u64 frame_kind(__u64 flags)
{
    return flags & CRUBY_FRAME_MASK;
}

/* Backtraces leave out blocks written in C, and the frames that only anchor a stack. */
WALK_INLINE bool frame_is_hidden(__u64 flags)
{
    return frame_kind(flags) == CRUBY_FRAME_IFUNC || frame_kind(flags) == CRUBY_FRAME_DUMMY;
}

/* `me` is what should be the method entry, though it may turn out to be a cref or to hold one. */
WALK_INLINE void gather(struct ruby_walk *walk, __u64 pc, __u64 iseq, __u64 ep, __u64 me,
                        __u64 flags)
{
    /* JIT code leaves anything in the pc of a C method's frame. */
    if (frame_kind(flags) == CRUBY_FRAME_CFUNC)
        pc = iseq = 0;
    pc = (pc & ~(__u64)RAW_FRAME_FLAGS) | (flags / CRUBY_FRAME_FINISH & 1) * RAW_FRAME_FINISH;
    __u64 index = walk_bounded(walk->count++, SEGMENT_FRAMES - 1);
    struct raw_frame *frame = &walk->segment.frames[index];
    frame->pc = pc;
    frame->iseq = iseq;
    frame->cme = me;
    walk->eps[index] = ep;
    walk->offsets[index] = walk->batch_left;
    walk->key = hash_mix(walk->key ^ hash_mix(pc, iseq << 16), me);
}

/* Gathers any frame, reading from the target whatever is not at hand. */
WALK_FUNCTION int ruby_gather_slowly(walk_state state, __u64 pc, __u64 iseq, __u64 ep)
{
    struct ruby_walk *walk = ruby_walk_of(state);
    if (!walk)
        return 0;
    ruby_find_entry(state, walk, iseq, ep);
    const struct env_search *search = &walk->search;
    /* An extension's Init function runs in a top frame that has no code. */
    if (!frame_is_hidden(search->flags) && (pc || frame_kind(search->flags) != CRUBY_FRAME_TOP))
        gather(walk, pc, iseq, ep, search->failed ? NO_ENTRY : search->cme, search->flags);
    return 0;
}

/*
 * Gathers a frame if all that it needs is at hand. Frames come from the root on, and a block copies
 * what its parent has into its own environment, so it takes one step however deeply it nests.
 */
WALK_INLINE bool ruby_gather_quickly(struct ruby_walk *walk, __u64 pc, __u64 iseq, __u64 ep)
{
    struct env *own = env_at_hand(walk, ep);
    if (!own)
        return false;
    __u64 flags = own->flags;
    if (frame_is_hidden(flags))
        return true;
    if (!(flags & 1) || frame_kind(flags) == CRUBY_FRAME_TOP)
        return false;
    if (env_defers(own)) {
        const struct env *outer = env_at_hand(walk, env_previous(own));
        if (!outer || env_defers(outer))
            return false;
        own->me = outer->me;
        own->flags |= outer->flags & CRUBY_ENV_LOCAL;
    }
    gather(walk, pc, iseq, ep, own->me, flags);
    return true;
}

/* A segment is kept for as long as the shortest-lived of its methods. */
WALK_INLINE void limit_stamp(struct ruby_walk *walk, __u64 stamp)
{
    if (stamp != walk->stamps.old && walk->stamp)
        walk->stamp = stamp;
}

/* Whether no process has had this method yet. If a fellow fork has, the loader has its name. */
WALK_INLINE bool is_first_meeting(__u64 id)
{
    struct id_slot *slot = method_slot_of(hash_mix(0, id));
    if (!slot || slot->id == id)
        return !slot;
    keep(slot, 0, (struct recalled){.id = id});
    return true;
}

/* Reads the id of the method that the search found into `walk->identity`, or leaves that zero. */
WALK_FUNCTION int ruby_read_identity(walk_state state, int on_top)
{
    struct ruby_walk *walk = ruby_walk_of(state);
    if (!walk)
        return 0;
    const struct env_search *search = &walk->search;
    struct method_identity *identity = &walk->identity;
    bool is_method = frame_kind(search->flags) == CRUBY_FRAME_METHOD;
    walk->reader.has_failed = false;
    if (!ruby_identify_entry(&walk->reader, search->cme, identity) ||
        (on_top && is_method && identity->defined_code != search->iseq) ||
        (search->iseq && !ruby_identify_iseq(&walk->reader, search->iseq, identity)))
        identity->id = 0;
    return 0;
}

/* Puts the method that has just been identified into the table. */
WALK_FUNCTION int ruby_keep_identity(walk_state state, __u32 marker)
{
    struct ruby_walk *walk = ruby_walk_of(state);
    if (!walk)
        return 0;
    const struct env_search *search = &walk->search;
    const struct method_identity *identity = &walk->identity;
    __u64 stamp = identity->old ? walk->stamps.for_old_objects : walk->stamps.young;
    if (marker == MARKER_UNREADABLE)
        stamp = 0;
    __u64 key = method_key(walk, search->iseq, search->cme);
    struct id_slot *slot = method_slot_of(key);
    limit_stamp(walk, stamp);
    if (!slot)
        return 0;
    if (slot->id != identity->id) {
        walk->met_new_method = true;
        walk->met_young_method |= !identity->old && is_first_meeting(identity->id);
    }
    keep(slot, key, (struct recalled){identity->id, stamp, marker});
    return 0;
}

WALK_INLINE bool segment_is_last(const struct ruby_walk *walk)
{
    return !walk->batch_left && walk->next_cfp == walk->top_cfp;
}

/*
 * Sets the method of a gathered frame that the table does not know as it stands. Returns what
 * marker_of_identity() gives for it.
 */
WALK_FUNCTION int ruby_identify_slowly(walk_state state, __u32 position)
{
    struct ruby_walk *walk = ruby_walk_of(state);
    if (!walk)
        return 0;
    __u64 index = walk_bounded(position, SEGMENT_FRAMES - 1);
    struct raw_frame *frame = &walk->segment.frames[index];
    const struct env_search *search = &walk->search;
    ruby_find_entry(state, walk, frame->iseq, walk->eps[index]);

    bool on_top = position + 1 == walk->count && segment_is_last(walk);
    struct recalled known = known_method(walk, frame->iseq, search->cme);
    frame->method = search->failed ? 0 : known.id;
    if (frame->method) {
        limit_stamp(walk, known.stamp);
    } else if (!search->failed) {
        ruby_read_identity(state, on_top);
        frame->method = walk->identity.id;
        if (frame->method) {
            known.markers = marker_of_identity(state, walk, frame_kind(search->flags));
            ruby_keep_identity(state, known.markers);
        }
    }
    if (!frame->method || frame->cme != search->cme)
        walk->stamp = 0;
    frame->cme = search->cme;
    /* Up to 3.2 a frame can be seen before it is written. Its caller is then still running. */
    if (!frame->method && on_top)
        walk->count--;
    return frame->method ? (int)known.markers : 0;
}

/* Gives a gathered frame its method, and notes it if it is a marker. */
WALK_INLINE void identify_frame(walk_state state, struct ruby_walk *walk, __u32 position)
{
    struct raw_frame *frame = &walk->segment.frames[walk_bounded(position, SEGMENT_FRAMES - 1)];
    __u64 key = method_key(walk, frame->iseq, frame->cme);
    struct id_slot *recent = recent_slot(walk->recent_markers, key);
    struct recalled known = recall(walk, recent, key);
    if (!known.id) {
        known = recall(walk, method_slot_of(key), key);
        if (known.id && known.markers)
            keep(recent, key, known);
    }
    frame->method = known.id;
    if (likely(known.id))
        limit_stamp(walk, known.stamp);
    else
        known.markers = ruby_identify_slowly(state, position);
    if (unlikely(known.markers == MARKER_UNREADABLE)) {
        walk->markers.may_lack_one = true;
    } else if (unlikely(known.markers)) {
        walk->marked |= 1 << position;
        marker_note_frame(state, position, known.markers);
    }
}

/* For a segment that the table knows. */
WALK_FUNCTION int ruby_identify_markers(walk_state state, __u32 marked)
{
    struct ruby_walk *walk = ruby_walk_of(state);
    if (!walk)
        return 0;
    walk->marked = 0;
    WALK_LOOP
    for (__u32 i = 0; i < SEGMENT_FRAMES && i < walk->count; i++)
        if (marked >> i & 1)
            identify_frame(state, walk, i);
    if (walk->marked != marked)
        walk->markers.may_lack_one = true;
    return 0;
}

WALK_FUNCTION int ruby_prefetch_methods(walk_state state)
{
    struct ruby_walk *walk = ruby_walk_of(state);
    if (!walk)
        return 0;
    WALK_LOOP
    for (__u32 i = 0; i < SEGMENT_FRAMES && i < walk->count; i++) {
        const struct raw_frame *frame = &walk->segment.frames[walk_bounded(i, SEGMENT_FRAMES - 1)];
        const struct id_slot *slot = method_slot_of(method_key(walk, frame->iseq, frame->cme));
        if (slot)
            walk_prefetch(slot);
    }
    return 0;
}

/* Gives the gathered frames their methods, and the segment its id and its stamp. */
WALK_FUNCTION int ruby_identify_segment(walk_state state)
{
    struct ruby_walk *walk = ruby_walk_of(state);
    if (!walk)
        return 0;
    walk->stamp = walk->stamps.old;
    walk->segment.id = walk->segment.parent;
    walk->marked = 0;
    ruby_prefetch_methods(state);
    WALK_LOOP
    for (__u32 i = 0; i < SEGMENT_FRAMES && i < walk->count; i++) {
        const struct raw_frame *frame = &walk->segment.frames[walk_bounded(i, SEGMENT_FRAMES - 1)];
        identify_frame(state, walk, i);
        if (i < walk->count)
            walk->segment.id = hash_mix(walk->segment.id + frame->method, frame->pc);
    }
    return 0;
}
