/* x86-64's registers and unwind rules. */
#pragma once

#include "unwind.h"

/* By their DWARF numbers. */
enum unwind_register {
    UNWIND_RAX,
    UNWIND_RDX,
    UNWIND_RCX,
    UNWIND_RBX,
    UNWIND_RSI,
    UNWIND_RDI,
    UNWIND_RBP,
    UNWIND_RSP,
    UNWIND_R8,
    UNWIND_R9,
    UNWIND_R10,
    UNWIND_R11,
    UNWIND_R12,
    UNWIND_R13,
    UNWIND_R14,
    UNWIND_R15,
    UNWIND_RIP,
    UNWIND_REGISTER_COUNT,

    /* Only these are restored from frame to frame: no compiler bases a caller's CFA on another. */
    UNWIND_PC = UNWIND_RIP,
    UNWIND_SP = UNWIND_RSP,
    UNWIND_FRAME_POINTER = UNWIND_RBP,
    UNWIND_SPARE = UNWIND_RBX, /* glibc's lazy binder realigns the stack around it */
};

#define UNWIND_DWARF_FRAME_POINTER UNWIND_FRAME_POINTER
#define UNWIND_DWARF_SPARE UNWIND_SPARE

/* The CFA is *(base + offset) + addend. */
#define UNWIND_LOADED UNWIND_ARCH

/* It is *(sp + 8 * base + offset) + addend, in OpenSSL's Montgomery multiplication. */
#define UNWIND_INDEXED (UNWIND_ARCH + 1)

/*
 * A rule is 32 bits: kind 3, base register 4, two save slots of 4, then a signed offset in words.
 * The kinds that load give the offset's lowest bits to the addend. A slot says how many words below
 * the CFA the caller's value of a register lies, or is 0 if the register still holds it.
 */
#define UNWIND_MAX_SLOT 15
#define UNWIND_SAVE_WORDS (UNWIND_MAX_SLOT + 1)
#define UNWIND_OFFSET_BITS 17
#define UNWIND_ADDEND_BITS 4

/* Slot 1 is the return address's, so it is free to mean "where the frame pointer points". */
#define UNWIND_SLOT_AT_FRAME_POINTER 1

UNWIND_INLINE __u32 unwind_rule(__u32 kind, __u32 base, __s32 offset, __u32 frame_slot,
                                __u32 spare_slot)
{
    return kind | base << 3 | frame_slot << 7 | spare_slot << 11 | (__u32)offset << 15;
}

UNWIND_INLINE __u32 unwind_rule_base(__u32 rule)
{
    return rule >> 3 & 15;
}

UNWIND_INLINE __u32 unwind_rule_frame_slot(__u32 rule)
{
    return rule >> 7 & 15;
}

UNWIND_INLINE __u32 unwind_rule_spare_slot(__u32 rule)
{
    return rule >> 11 & 15;
}

UNWIND_INLINE __s64 unwind_rule_offset(__u32 rule)
{
    return (__s32)rule >> 15;
}
