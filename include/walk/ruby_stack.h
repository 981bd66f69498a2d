/*
 * Walks the control frames of an execution context from the root to the leaf, and hands them to the
 * includer in segments. Control frames and the value stack are copied in bulk, a batch at a time.
 */
#pragma once

#include "walk/ruby_context.h"
#include "walk/ruby_frame.h"
#include "walk/ruby_zjit.h"

/*
 * A profile keeps 4,096 frames. Up to as many control frames again may be hidden or folded ones, so
 * a walk takes this many batches at each end of a stack before it leaves out the middle.
 */
#define BATCHES_PER_END 17
#define END_FRAMES (BATCHES_PER_END * BATCH_FRAMES)

/* The includer takes `walk->segment`, which has `walk->count` frames. False ends the walk. */
WALK_INLINE bool ruby_segment_done(struct ruby_walk *walk);

WALK_INLINE void begin_segment(struct ruby_walk *walk, __u64 parent)
{
    walk->key = walk->segment.parent = parent;
    walk->count = 0;
}

/* Identifies the gathered frames and hands them over, unless the table says that this was done. */
WALK_INLINE void finish_segment(walk_state state, struct ruby_walk *walk)
{
    struct id_slot *recent = recent_slot(walk->recent_segments, walk->key), *slot = NULL;
    struct recalled known = recall(walk, recent, walk->key);
    if (!known.id) {
        slot = segment_slot_of(walk->key);
        known = recall(walk, slot, walk->key);
        if (known.id)
            keep(recent, walk->key, known);
    }
    __u64 id = walk->count ? known.id : walk->segment.parent;
    if (!id) {
        ruby_identify_segment(state);
        id = walk->segment.id;
        if (walk->count && (!slot || slot->id != id) && !ruby_segment_done(walk))
            walk->failed = true;
        else if (slot)
            keep(slot, walk->key, (struct recalled){id, walk->stamp, walk->marked});
    } else if (walk->count && known.markers) {
        ruby_identify_markers(state, known.markers);
    }
    begin_segment(walk, id);
}

/* A segment of one frame, which says that others were left out. */
WALK_INLINE void mark_cut(struct ruby_walk *walk)
{
    walk->segment.frames[0] = (struct raw_frame){.pc = RAW_FRAME_CUT};
    walk->segment.id = hash_mix(walk->segment.parent, RAW_FRAME_CUT);
    walk->count = 1;
    walk->failed |= !ruby_segment_done(walk);
    begin_segment(walk, walk->segment.id);
}

/* Segments begin at fixed depths, so stacks that begin alike share theirs. */
WALK_FUNCTION int ruby_walk_segment(walk_state state)
{
    struct ruby_walk *walk = ruby_walk_of(state);
    if (!walk)
        return 0;
    const struct vm *vm = &walk->reader.vm;
    WALK_LOOP
    for (int i = 0; i < SEGMENT_FRAMES && walk->batch_left; i++) {
        walk->batch_left -= vm->frame.size;
        const __u8 *frame =
            walk->control + walk_bounded(walk->batch_left, BATCH_FRAMES * VM_MAX_FRAME - 8);
        __u64 pc = control_word(frame, vm->frame.pc);
        __u64 iseq = control_word(frame, vm->frame.iseq);
        __u64 ep = control_word(frame, vm->frame.ep);
        if (unlikely(!ruby_gather_quickly(walk, pc, iseq, ep)))
            ruby_gather_slowly(state, pc, iseq, ep);
    }
    finish_segment(state, walk);
    return 0;
}

/* Copies the part of the value stack that holds the environments of the batch in `control`. */
WALK_INLINE void copy_values(struct ruby_walk *walk)
{
    const struct vm *vm = &walk->reader.vm;
    __u64 end = control_word(walk->control, vm->frame.ep) + sizeof(__u64);
    if (end <= walk->stack_start || end > walk->next_cfp)
        end = control_word(walk->control, vm->frame.sp);
    walk->window_span = 0;
    if (end <= walk->stack_start || end > walk->next_cfp)
        return;

    __u64 size = end - walk->stack_start;
    if (size >= VALUE_WINDOW)
        size = VALUE_WINDOW - 8;
    if (size >= sizeof(struct env) &&
        !walk_read(walk->values, walk_bounded(size, VALUE_WINDOW - 8), walk->stack_start)) {
        walk->window_start = walk->stack_start + ENV_BELOW_EP;
        walk->window_span = size - ENV_BELOW_EP;
    }
    walk->stack_start = end;
}

/* Nonzero when there is nothing more to take. */
WALK_FUNCTION int ruby_walk_batch(walk_state state)
{
    struct ruby_walk *walk = ruby_walk_of(state);
    if (!walk)
        return 1;
    __u32 frames = walk->frames_left < BATCH_FRAMES ? walk->frames_left : BATCH_FRAMES;
    __u64 size = (__u64)frames * walk->reader.vm.frame.size;
    walk->frames_left -= frames;
    walk->next_cfp -= size;
    walk->batch_left = size;
    walk_opaque(size);
    if (size > BATCH_FRAMES * VM_MAX_FRAME || walk_read(walk->control, size, walk->next_cfp)) {
        walk->failed = true;
        return 1;
    }
    if (unlikely(walk->reader.vm.zjit.jit_return))
        ruby_complete_zjit_frames(state);
    copy_values(walk);
    WALK_LOOP
    for (int i = 0; i < BATCH_FRAMES / SEGMENT_FRAMES && walk->batch_left && !walk->failed; i++)
        ruby_walk_segment(state);
    return !walk->frames_left || walk->failed;
}

WALK_INLINE void walk_frames(walk_state state, struct ruby_walk *walk, __u32 frames)
{
    walk->frames_left = frames;
    WALK_LOOP
    for (int i = 0; i < 2 * BATCHES_PER_END; i++)
        if (ruby_walk_batch(state))
            break;
}

/*
 * `walk` needs its vm, seed and stamps. Ids go on from `id_seed`, and afterwards
 * `walk->segment.parent` is the last segment's id, or still `id_seed` if there were no frames.
 */
WALK_INLINE bool ruby_walk_stack(walk_state state, struct ruby_walk *walk,
                                 const struct vm_stack *stack, __u64 id_seed)
{
    begin_segment(walk, id_seed);
    walk->failed = false;
    walk->markers.filled = walk->markers.run_count = 0;
    walk->markers.may_lack_one = false;
    if (vm_stack_is_empty(stack))
        return true;
    __u64 frame_size = walk->reader.vm.frame.size;
    if (!vm_stack_has_frames(stack, frame_size))
        return false;

    walk->stack_start = stack->start;
    walk->next_cfp = stack->end;
    walk->top_cfp = stack->cfp;
    __u64 frames = (stack->end - stack->cfp) / frame_size;
    if (frames > 2 * END_FRAMES) {
        walk_frames(state, walk, END_FRAMES);
        mark_cut(walk);
        frames = END_FRAMES;
        walk->next_cfp = stack->cfp + frames * frame_size;
        walk->stack_start = walk_read_word(walk->next_cfp + walk->reader.vm.frame.sp);
    }
    if (!walk->failed)
        walk_frames(state, walk, frames);
    return !walk->failed;
}
