/* How a rule leads from a frame to its caller's on x86-64. */
#pragma once

#include "walk/native_state.h"

WALK_INLINE void native_begin(struct native_walk *walk)
{
    (void)walk;
}

WALK_INLINE __u64 native_base(const struct native_walk *walk, __u32 rule)
{
    return walk->registers[walk_bounded(unwind_rule_base(rule), 15)];
}

/* Whether native_plain_cfa() and native_restore() are all that a step by this rule takes. */
WALK_INLINE bool native_is_plain(__u32 rule)
{
    return unwind_rule_kind(rule) == UNWIND_REGISTER;
}

WALK_INLINE __u64 native_plain_cfa(const struct native_walk *walk, __u32 rule)
{
    return native_base(walk, rule) + 8 * unwind_rule_offset(rule);
}

WALK_INLINE __u64 native_cfa(const struct native_walk *walk, __u32 rule)
{
    if (native_is_plain(rule))
        return native_plain_cfa(walk, rule);
    __u64 base = native_base(walk, rule);
    __s64 offset = unwind_rule_offset(rule);
    if (unwind_rule_kind(rule) == UNWIND_INDEXED)
        base = walk->registers[UNWIND_SP] + 8 * base;
    return walk_read_word(base + 8 * (offset >> UNWIND_ADDEND_BITS)) +
           8 * (offset & ((1 << UNWIND_ADDEND_BITS) - 1));
}

WALK_INLINE __u64 native_save_end(__u32 rule, __u64 cfa)
{
    (void)rule;
    return cfa;
}

WALK_INLINE __u64 native_return_address(const struct native_walk *walk, const __u64 *saved)
{
    (void)walk;
    return saved[UNWIND_SAVE_WORDS - 1];
}

/* A fiber's stack ends with a zero. */
WALK_INLINE bool native_is_last(const struct native_walk *walk, __u32 rule, const __u64 *saved)
{
    (void)rule;
    return !native_return_address(walk, saved);
}

/* It is cheap enough for the quick steps too. */
#define native_may_be_last native_is_last

WALK_INLINE void native_restore(struct native_walk *walk, __u32 rule, __u64 *saved)
{
    /* Slot 0 stands for the word that no rule uses. Filling it in saves two branches. */
    saved[0] = walk->registers[UNWIND_FRAME_POINTER];
    walk->registers[UNWIND_FRAME_POINTER] =
        saved[walk_bounded(-unwind_rule_frame_slot(rule), UNWIND_SAVE_WORDS - 1)];
    saved[0] = walk->registers[UNWIND_SPARE];
    walk->registers[UNWIND_SPARE] =
        saved[walk_bounded(-unwind_rule_spare_slot(rule), UNWIND_SAVE_WORDS - 1)];
}

/* Where the caller's frame pointer lies if that is outside the save area, or else 0. */
WALK_INLINE __u64 native_frame_pointer_apart(__u32 rule, __u64 cfa, __u64 frame_pointer)
{
    (void)cfa;
    return unwind_rule_frame_slot(rule) == UNWIND_SLOT_AT_FRAME_POINTER ? frame_pointer : 0;
}

/* The start of the ucontext_t at which the stack pointer stands once a handler has returned. */
struct native_signal_frame {
    __u64 flags, link, stack[3];
    __u64 r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip;
};

/* Sets every register from anything that names them as the kernel does. */
#define native_set_registers(walk, from)             \
    do {                                             \
        (walk)->registers[UNWIND_RAX] = (from)->rax; \
        (walk)->registers[UNWIND_RDX] = (from)->rdx; \
        (walk)->registers[UNWIND_RCX] = (from)->rcx; \
        (walk)->registers[UNWIND_RBX] = (from)->rbx; \
        (walk)->registers[UNWIND_RSI] = (from)->rsi; \
        (walk)->registers[UNWIND_RDI] = (from)->rdi; \
        (walk)->registers[UNWIND_RBP] = (from)->rbp; \
        (walk)->registers[UNWIND_RSP] = (from)->rsp; \
        (walk)->registers[UNWIND_R8] = (from)->r8;   \
        (walk)->registers[UNWIND_R9] = (from)->r9;   \
        (walk)->registers[UNWIND_R10] = (from)->r10; \
        (walk)->registers[UNWIND_R11] = (from)->r11; \
        (walk)->registers[UNWIND_R12] = (from)->r12; \
        (walk)->registers[UNWIND_R13] = (from)->r13; \
        (walk)->registers[UNWIND_R14] = (from)->r14; \
        (walk)->registers[UNWIND_R15] = (from)->r15; \
        (walk)->registers[UNWIND_RIP] = (from)->rip; \
    } while (0)

WALK_INLINE bool native_has_no_save_area(__u32 rule)
{
    return unwind_rule_kind(rule) == UNWIND_SIGNAL;
}

/* Steps out of such a frame, and leaves the caller's address in the pc. Uses the window. */
WALK_INLINE bool native_leave(struct native_walk *walk, __u32 rule)
{
    (void)rule;
    struct native_signal_frame *frame = (struct native_signal_frame *)walk->window;
    walk->window_reach = 0;
    if (walk_read(frame, sizeof(*frame), walk->registers[UNWIND_SP]))
        return false;
    native_set_registers(walk, frame);
    return true;
}
