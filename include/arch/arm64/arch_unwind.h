/* arm64's registers and unwind rules. */
#pragma once

#include "unwind.h"

/* No rule refers to any other. */
enum unwind_register {
    UNWIND_FRAME_POINTER, /* x29 */
    UNWIND_LINK,          /* x30, which is known only in a frame that was interrupted */
    UNWIND_SP,
    UNWIND_PC,
    UNWIND_SPARE, /* x13, as it was in the latest frame that was interrupted */
    UNWIND_REGISTER_COUNT,
};

#define UNWIND_DWARF_FRAME_POINTER 29
#define UNWIND_DWARF_SP 31
#define UNWIND_DWARF_SPARE 13

/* A frame record: the caller's frame pointer, then the return address. */
#define UNWIND_SAVE_WORDS 2

/* The return address is still in x30. */
#define UNWIND_LEAF UNWIND_ARCH

/*
 * The code has no call frame information, but keeps a frame record if it makes a call. The rule's
 * other bits tell its function from the others in the file.
 */
#define UNWIND_UNDESCRIBED (UNWIND_ARCH + 1)

/*
 * The other kinds divide a frame at the end of its save area, into the words from the base register
 * up to there and those from there to the CFA. GCC saves registers at the bottom of a frame and
 * clang at the top, so either part may be the long one:
 *
 *   kind 3, whether the base is the frame pointer 1, that pointer's slot 4,
 *   whether the upper part is the long one 1, the short part 7, the long part 16
 *
 * Slot 0 means that x29 still holds the caller's value, and slot 1 that it is in a frame record.
 * Any other slot n is the word n - 2 above the save area. A leaf has no save area, and its frame is
 * divided at the word that holds x29, if any does. Slot 2 means that a leaf's return address is in
 * x13, as in glibc's setjmp while it calls a function that promises to keep that register.
 */
#define UNWIND_SLOT_RECORD 1
#define UNWIND_SLOT_ABOVE 2
#define UNWIND_SLOT_LINK_IN_SPARE 2
#define UNWIND_MAX_SLOT 15
#define UNWIND_MAX_SHORT_PART 127
#define UNWIND_MAX_LONG_PART 65535

/* The parts are in words. Gives 0 if they do not fit. */
UNWIND_INLINE __u32 unwind_rule(__u32 kind, __u32 from_frame_pointer, __u32 frame_slot, __u64 lower,
                                __u64 upper)
{
    __u32 is_upper_long = upper > lower;
    __u64 short_part = is_upper_long ? lower : upper;
    __u64 long_part = is_upper_long ? upper : lower;
    if (short_part > UNWIND_MAX_SHORT_PART || long_part > UNWIND_MAX_LONG_PART)
        return 0;
    return kind | from_frame_pointer << 3 | frame_slot << 4 | is_upper_long << 8 |
           (__u32)short_part << 9 | (__u32)long_part << 16;
}

UNWIND_INLINE __u32 unwind_rule_undescribed(__u32 function)
{
    return UNWIND_UNDESCRIBED | function << 3;
}

UNWIND_INLINE __u32 unwind_rule_from_frame_pointer(__u32 rule)
{
    return rule >> 3 & 1;
}

UNWIND_INLINE __u32 unwind_rule_frame_slot(__u32 rule)
{
    return rule >> 4 & UNWIND_MAX_SLOT;
}

/* The bytes from the base register to the CFA. */
UNWIND_INLINE __u64 unwind_rule_size(__u32 rule)
{
    return 8 * (__u64)((rule >> 9 & UNWIND_MAX_SHORT_PART) + (rule >> 16));
}

/* The bytes of the upper part. There is no branch, for each would double the verifier's paths. */
UNWIND_INLINE __u64 unwind_rule_upper(__u32 rule)
{
    __u32 is_long = rule >> 8 & 1;
    return 8 * (__u64)(rule >> (9 + 7 * is_long) & ((128U << 9 * is_long) - 1));
}
