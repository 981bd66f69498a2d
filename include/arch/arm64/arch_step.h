/* How a rule leads from a frame to its caller's on arm64. */
#pragma once

#include "walk/native_state.h"

/*
 * A return address is signed in the bits above the address space, which has 36 to 52 as the kernel
 * was built. Stacks and libraries are mapped from its top, and no code needs more bits than they.
 */
WALK_INLINE void native_begin(struct native_walk *walk)
{
    const __u64 *last_region = native_pool_word(walk->space + walk->region_count);
    __u64 mask = walk->registers[UNWIND_SP] | walk->registers[UNWIND_PC];
    if (last_region && walk->region_count)
        mask |= *last_region;
    for (int shift = 1; shift < 64; shift *= 2)
        mask |= mask >> shift;
    walk->code_mask = mask;
}

/* Callers go by the byte before their return address, at which no instruction begins. */
WALK_INLINE bool native_was_interrupted(const struct native_walk *walk)
{
    return walk->address % 4 == 0;
}

WALK_INLINE __u64 native_link(const struct native_walk *walk)
{
    return walk->registers[UNWIND_LINK] & walk->code_mask;
}

/* Whether native_plain_cfa() and native_restore() are all that a step by this rule takes. */
WALK_INLINE bool native_is_plain(__u32 rule)
{
    return unwind_rule_kind(rule) == UNWIND_REGISTER &&
           unwind_rule_frame_slot(rule) < UNWIND_SLOT_ABOVE;
}

WALK_INLINE __u64 native_plain_cfa(const struct native_walk *walk, __u32 rule)
{
    __u64 base = UNWIND_SP * (1 - unwind_rule_from_frame_pointer(rule));
    _Static_assert(UNWIND_FRAME_POINTER == 0,
                   "the base is chosen by a product, and bounded by a mask");
    return walk->registers[walk_bounded(base, UNWIND_SP)] + unwind_rule_size(rule);
}

WALK_INLINE __u64 native_cfa(const struct native_walk *walk, __u32 rule)
{
    return native_plain_cfa(walk, rule);
}

WALK_INLINE __u64 native_save_end(__u32 rule, __u64 cfa)
{
    return cfa - unwind_rule_upper(rule);
}

WALK_INLINE __u64 native_return_address(const struct native_walk *walk, const __u64 *saved)
{
    return saved[1] & walk->code_mask;
}

WALK_INLINE __u64 native_callers_frame_pointer(const struct native_walk *walk, __u32 rule,
                                               const __u64 *saved)
{
    __u64 is_saved = -(__u64)(unwind_rule_frame_slot(rule) & UNWIND_SLOT_RECORD);
    walk_opaque(is_saved);
    return (saved[0] & is_saved) | (walk->registers[UNWIND_FRAME_POINTER] & ~is_saved);
}

WALK_INLINE void native_restore(struct native_walk *walk, __u32 rule, const __u64 *saved)
{
    walk->registers[UNWIND_FRAME_POINTER] = native_callers_frame_pointer(walk, rule, saved);
}

/* A test that is cheap, and true wherever native_is_last() is. */
WALK_INLINE bool native_may_be_last(const struct native_walk *walk, __u32 rule, const __u64 *saved)
{
    return !native_return_address(walk, saved) || !native_callers_frame_pointer(walk, rule, saved);
}

/*
 * A fiber's stack ends with a zero. But a Ruby that signs return addresses starts a fiber by a
 * `ret` with no frame pointer, so that the first function seems to return to its own first
 * instruction.
 */
WALK_INLINE bool native_is_last(const struct native_walk *walk, __u32 rule, const __u64 *saved)
{
    if (!native_may_be_last(walk, rule, saved))
        return false;
    __u64 caller = native_return_address(walk, saved);
    struct unwind_region region;
    __u32 linked;
    return !caller ||
           (caller <= walk->address && native_find_region(walk, caller, &region, &linked) &&
            region.row_count && native_rule_at(&region, linked) == UNWIND_LEAF);
}

/* Where the caller's frame pointer lies if that is outside the save area, or else 0. */
WALK_INLINE __u64 native_frame_pointer_apart(__u32 rule, __u64 cfa, __u64 frame_pointer)
{
    (void)frame_pointer;
    __u64 slot = unwind_rule_frame_slot(rule);
    return slot < UNWIND_SLOT_ABOVE ? 0
                                    : native_save_end(rule, cfa) + 8 * (slot - UNWIND_SLOT_ABOVE);
}

/* Sets every register from anything that names them as the kernel does. */
#define native_set_registers(walk, from)                            \
    do {                                                            \
        (walk)->registers[UNWIND_FRAME_POINTER] = (from)->regs[29]; \
        (walk)->registers[UNWIND_LINK] = (from)->regs[30];          \
        (walk)->registers[UNWIND_SPARE] = (from)->regs[13];         \
        (walk)->registers[UNWIND_SP] = (from)->sp;                  \
        (walk)->registers[UNWIND_PC] = (from)->pc;                  \
    } while (0)

/* The start of the kernel's rt_sigframe, where the stack pointer stands once a handler has
 * returned. */
struct native_signal_frame {
    __u8 info[128];
    __u64 flags, link, stack[3], mask[16];
    __u64 padding, fault_address;
    __u64 regs[31], sp, pc;
};

WALK_INLINE bool native_has_no_save_area(__u32 rule)
{
    return unwind_rule_kind(rule) == UNWIND_SIGNAL || unwind_rule_kind(rule) == UNWIND_LEAF;
}

/* Steps out of such a frame, and leaves the caller's address in the pc. Uses the window. */
WALK_INLINE bool native_leave(struct native_walk *walk, __u32 rule)
{
    if (unwind_rule_kind(rule) == UNWIND_SIGNAL) {
        struct native_signal_frame *frame = (struct native_signal_frame *)walk->window;
        walk->window_reach = 0;
        if (walk_read(frame, sizeof(*frame), walk->registers[UNWIND_SP]))
            return false;
        native_set_registers(walk, frame);
        return true;
    }
    if (unwind_rule_frame_slot(rule) == UNWIND_SLOT_LINK_IN_SPARE) {
        walk->registers[UNWIND_LINK] = walk->registers[UNWIND_SPARE];
        walk->registers[UNWIND_SPARE] = 0;
    } else if (!native_was_interrupted(walk)) {
        return false;
    }
    if (!native_link(walk))
        return false;
    __u64 cfa = native_cfa(walk, rule);
    if (unwind_rule_frame_slot(rule) == UNWIND_SLOT_RECORD)
        walk->registers[UNWIND_FRAME_POINTER] = walk_read_word(native_save_end(rule, cfa));
    walk->registers[UNWIND_SP] = cfa;
    walk->registers[UNWIND_PC] = native_link(walk) - 1;
    return true;
}
