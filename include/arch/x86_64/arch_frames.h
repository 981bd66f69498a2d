/* The frames that no table describes on x86-64: above all those of JIT code. */
#pragma once

#include "walk/native_state.h"

enum native_caller {
    NATIVE_CALLER_NONE,
    NATIVE_CALLER_VM,
    NATIVE_CALLER_OTHER,
};

#define NATIVE_SYSTEM_CALL_SIZE 2

WALK_INLINE bool native_follows_system_call(__u64 address)
{
    return walk_read_word(address - 8) >> 48 == 0x050f;
}

/* `code` holds the eight bytes before a return address. */
WALK_INLINE bool native_ends_in_direct_call(__u64 code)
{
    return (code >> 24 & 0xff) == 0xe8;
}

/* `call *%reg`, or `call *offset(%reg)` with an offset of one or four bytes. */
WALK_INLINE bool native_ends_in_indirect_call(__u64 code)
{
    return (code >> 48 & 0xf8ff) == 0xd0ff || (code >> 40 & 0xf8ff) == 0x50ff ||
           (code >> 16 & 0xf8ff) == 0x90ff;
}

WALK_INLINE bool native_follows_call(__u64 address)
{
    __u64 code = walk_read_word(address - 8);
    return native_ends_in_direct_call(code) || native_ends_in_indirect_call(code);
}

/*
 * Who called the generated code at walk->address, if `candidate` is its return address. A file can
 * call it only through a pointer; other generated code lies near it.
 */
WALK_FUNCTION int native_caller_at(walk_state state, __u64 candidate)
{
    struct native_walk *walk = native_walk_of(state);
    if (!walk)
        return NATIVE_CALLER_NONE;
    struct unwind_region region;
    __u32 linked;
    if (native_find_region(walk, candidate, &region, &linked)) {
        if (!native_ends_in_indirect_call(walk_read_word(candidate - 8)))
            return NATIVE_CALLER_NONE;
        return region.is_vm ? NATIVE_CALLER_VM : NATIVE_CALLER_OTHER;
    }
    if (!native_is_near(candidate, walk->address))
        return NATIVE_CALLER_NONE;
    return native_follows_call(candidate) ? NATIVE_CALLER_OTHER : NATIVE_CALLER_NONE;
}

/*
 * Whether the frame pointer is that of generated code. Code that sets none, or has yet to, inherits
 * one from far up the stack. JIT code runs below rb_vm_exec, so that one lies beyond the next tag.
 */
WALK_INLINE bool native_has_own_frame(walk_state state, struct native_walk *walk)
{
    __u64 frame = walk->registers[UNWIND_RBP];
    if (frame % 16 || frame - walk->registers[UNWIND_SP] >= NATIVE_JIT_MAX_FRAME)
        return false;
    native_pass_tags(state);
    return (!walk->tag || frame < walk->tag) &&
           native_caller_at(state, walk_read_word(frame + 8)) != NATIVE_CALLER_NONE;
}

/*
 * The rule for generated code, or 0. ZJIT keeps a chain of frame pointers. YJIT keeps none, but its
 * methods jump to each other and put nothing but registers on the stack, so the first return
 * address into the VM is its own. The chain is tried first, as ZJIT's frames hold stale words.
 */
WALK_FUNCTION int native_guess_rule(walk_state state)
{
    struct native_walk *walk = native_walk_of(state);
    if (!walk)
        return 0;
    /* By the rules of a library that has been replaced, any word may pass for a return address. */
    if (walk->address != walk->registers[UNWIND_PC] && !native_follows_call(walk->address + 1))
        return 0;
    if (native_has_own_frame(state, walk))
        return (int)unwind_rule(UNWIND_REGISTER, UNWIND_RBP, 2, 2, 0);

    /* The ABI aligns the stack at a call, so a return address lies at an odd word. */
    __u64 sp = walk->registers[UNWIND_SP];
    __u64 first = sp | 8;
    if (walk_read(walk->jit_frame, sizeof(walk->jit_frame), first))
        return 0;
    __s32 skipped = (__s32)(first - sp) / 8U;
    WALK_LOOP
    for (int i = 0; i < NATIVE_JIT_WORDS; i += 2)
        if (native_caller_at(state, walk->jit_frame[i]) == NATIVE_CALLER_VM)
            return (int)unwind_rule(UNWIND_REGISTER, UNWIND_RSP, skipped + i + 1, 0, 0);
    return 0;
}

WALK_INLINE __u32 native_rule_in_file(walk_state state, const struct native_walk *walk,
                                      const struct unwind_region *region, __u32 linked)
{
    (void)state;
    __u32 rule = native_rule_at(region, linked);
    /* glibc ends the rules of clone and of the signal trampoline at their system call. */
    if (!rule && !walk->count && native_follows_system_call(walk->address))
        rule = native_rule_at(region, linked - NATIVE_SYSTEM_CALL_SIZE - 1);
    return rule;
}
