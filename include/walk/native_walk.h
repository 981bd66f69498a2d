/*
 * Unwinds a native stack by the pool's tables. Calls to helpers and between BPF functions are what
 * costs, so the stack is copied in bulk and frames whose rule is cached take no call.
 */
#pragma once

#include "arch_frames.h"
#include "arch_step.h"
#include "walk/native_jump.h"
#include "walk/native_state.h"

/* A round is one careful step and then as many quick ones as will go. */
#define NATIVE_ROUNDS 512
#define NATIVE_QUICK_STEPS 48

WALK_INLINE void native_push(struct native_walk *walk, __u64 address)
{
    struct native_stack_record *stack = &walk->stack;
    stack->callers[walk_bounded(walk->count++, UNWIND_MAX_FRAMES - 1)] = address;
    stack->id = hash_mix(stack->id, address);
    walk->address = address;
}

/* Whether a gap, a frame after it and a last gap still fit. */
WALK_INLINE bool native_has_room(const struct native_walk *walk)
{
    return walk->count < UNWIND_MAX_FRAMES - 3;
}

WALK_INLINE void native_push_gap(struct native_walk *walk, enum unwind_failure failure)
{
    if (walk->failure == UNWIND_WHOLE)
        walk->failure = failure;
    native_push(walk, UNWIND_GAP);
}

/*
 * Marks a gap, and goes on from the nearest function beyond it that set a jump buffer for Ruby's
 * exceptions. rb_vm_exec is one, so no frame that the weaving relies on is lost. True if it could.
 */
WALK_FUNCTION int native_skip_to_tag(walk_state state, __u32 failure)
{
    struct native_walk *walk = native_walk_of(state);
    if (!walk)
        return false;
    native_push_gap(walk, failure);
    native_pass_tags(state);
    __u64 tag = walk->tag;
    struct jump jump;
    if (!tag || !jump_read(&walk->tags, tag, &jump))
        return false;
    walk->tag = walk_read_word(tag + walk->tags.previous);
    walk->registers[UNWIND_FRAME_POINTER] = jump.frame_pointer;
    walk->registers[UNWIND_SP] = jump.sp;
    native_push(walk, jump.pc);
    return true;
}

/* The rule for walk->address, or 0 with walk->lookup_failure set. */
WALK_FUNCTION int native_find_rule(walk_state state)
{
    struct native_walk *walk = native_walk_of(state);
    if (!walk)
        return 0;
    struct unwind_region region;
    __u32 linked;
    walk->rule_varies = false;
    if (!native_find_region(walk, walk->address, &region, &linked)) {
        walk->lookup_failure = UNWIND_UNKNOWN_CODE;
        return native_guess_rule(state);
    }
    if (!region.row_count) {
        walk->lookup_failure = UNWIND_NO_TABLE;
        return 0;
    }
    walk->lookup_failure = UNWIND_NO_RULE;
    return (int)native_rule_in_file(state, walk, &region, linked);
}

/* These take the end of a save area. */
WALK_INLINE bool native_in_window(const struct native_walk *walk, __u64 end)
{
    return end - NATIVE_SAVE_BYTES - walk->window_start < walk->window_reach;
}

WALK_INLINE bool native_copy_stack(struct native_walk *walk, __u64 end, __u64 beyond)
{
    walk->window_start = end - NATIVE_SAVE_BYTES;
    walk->window_reach = beyond + 1;
    return !walk_read(walk->window, NATIVE_SAVE_BYTES + walk_bounded(beyond, NATIVE_WINDOW - 1),
                      walk->window_start);
}

/* A read that runs off the stack fails, so without a hint it stops at the end of the page. */
WALK_INLINE bool native_fill_window(struct native_walk *walk, __u64 end)
{
    if (walk->stack_end - end < NATIVE_WINDOW) {
        if (likely(native_copy_stack(walk, end, walk->stack_end - end)))
            return true;
        walk->stack_end = 0;
    }
    if (likely(native_copy_stack(walk, end, -end % WALK_PAGE)))
        return true;

    /* The page below may never have been touched, and then nothing was saved in it. */
    __u64 start = walk->window_start;
    __u64 below = walk_bounded(-start, WALK_PAGE - 1);
    if (below < NATIVE_SAVE_BYTES &&
        !walk_read((char *)walk->window + below, WALK_PAGE, start + below))
        return true;
    walk->window_reach = 0;
    return false;
}

/* That of the frame at `cfa`. It must be in the window. */
WALK_INLINE __u64 *native_save_area(struct native_walk *walk, __u32 rule, __u64 cfa)
{
    __u64 index = (native_save_end(rule, cfa) - NATIVE_SAVE_BYTES - walk->window_start) / 8;
    return &walk->window[walk_bounded(index, NATIVE_WINDOW / 8 - 1)];
}

/* Steps to the caller of the frame at `cfa`. */
WALK_INLINE void native_pop(struct native_walk *walk, __u32 rule, __u64 cfa, __u64 *saved)
{
    __u64 caller = native_return_address(walk, saved);
    native_restore(walk, rule, saved);
    walk->registers[UNWIND_SP] = cfa;

    /* A call may be its function's last instruction, so the return address is past the end. */
    native_push(walk, caller - 1);
}

/* Takes one step of any kind. False when the walk is over. */
WALK_FUNCTION int native_step(walk_state state)
{
    struct native_walk *walk = native_walk_of(state);
    if (!walk)
        return false;
    __u64 key = native_cache_key(walk);
    __u32 rule = native_cached_rule(key);
    if (!rule) {
        rule = native_find_rule(state);
        if (!rule)
            return native_skip_to_tag(state, walk->lookup_failure);
        if (!walk->rule_varies)
            native_cache_rule(key, rule);
    }
    if (unwind_rule_kind(rule) == UNWIND_ROOT)
        return false;
    if (native_has_no_save_area(rule)) {
        if (!native_leave(walk, rule))
            return native_skip_to_tag(state, UNWIND_BAD_STACK);
        native_push(walk, walk->registers[UNWIND_PC]);
        return true;
    }

    __u64 cfa = native_cfa(walk, rule);
    __u64 end = native_save_end(rule, cfa);
    if (cfa <= walk->registers[UNWIND_SP] ||
        (!native_in_window(walk, end) && !native_fill_window(walk, end)))
        return native_skip_to_tag(state, UNWIND_BAD_STACK);
    __u64 frame_pointer = walk->registers[UNWIND_FRAME_POINTER];
    __u64 *saved = native_save_area(walk, rule, cfa);
    if (native_is_last(walk, rule, saved))
        return false;
    native_pop(walk, rule, cfa, saved);
    __u64 apart = native_frame_pointer_apart(rule, cfa, frame_pointer);
    if (apart)
        walk->registers[UNWIND_FRAME_POINTER] = walk_read_word(apart);
    return true;
}

/* False when the walk is over. */
WALK_FUNCTION int native_round(walk_state state)
{
    struct native_walk *walk = native_walk_of(state);
    if (!walk)
        return false;
    if (!native_has_room(walk)) {
        native_push_gap(walk, UNWIND_TOO_DEEP);
        return false;
    }
    if (!native_step(state))
        return false;
    WALK_LOOP
    for (int i = 0; i < NATIVE_QUICK_STEPS; i++) {
        __u32 rule = native_callers_rule(walk);
        __u64 cfa = native_plain_cfa(walk, rule);
        if (!native_is_plain(rule) || cfa <= walk->registers[UNWIND_SP] ||
            !native_in_window(walk, native_save_end(rule, cfa)) || !native_has_room(walk))
            break;
        __u64 *saved = native_save_area(walk, rule, cfa);
        if (unlikely(native_may_be_last(walk, rule, saved)))
            break;
        native_pop(walk, rule, cfa, saved);
    }
    return true;
}

/*
 * Fills walk->stack with the callers of the code at the pc, nearest first. Their id starts from
 * `seed`. The pc is left out, as it differs in nearly every sample while its callers repeat.
 */
WALK_FUNCTION int native_walk(walk_state state, __u64 seed)
{
    struct native_walk *walk = native_walk_of(state);
    if (!walk)
        return 0;
    const __u64 *header = native_pool_word(walk->space);
    walk_prefetch_pages(walk->window, 3 * WALK_PAGE);
    walk_prefetch(&walk->stack);
    walk_prefetch_every(walk->recent, sizeof(walk->recent), 64);
    walk->space_id = header ? *header >> 32 : 0;
    walk->region_count = header ? (__u32)*header : 0;
    native_begin(walk);
    walk->failure = UNWIND_WHOLE;
    walk->address = walk->registers[UNWIND_PC];
    walk->window_reach = 0;
    walk->count = 0;
    walk->tag_batches = 0;
    walk->stack.id = hash_mix(seed, walk->space_id);
    WALK_LOOP
    for (int round = 0; round < NATIVE_ROUNDS; round++)
        if (!native_round(state))
            return 0;
    native_push_gap(walk, UNWIND_TOO_DEEP);
    return 0;
}
