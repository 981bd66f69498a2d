/* What the rules of context_rules.h found, as it follows a sample's record. */
#pragma once

#include <linux/types.h>

/* Both are powers of two. A text is shorter than the first, and all values than the second. */
#define VALUE_TEXT_SIZE 4096
#define VALUES_SIZE 8192

/* A rule sends one value for each part of its text, and then a VALUE_END. */
enum value_kind {
    VALUE_UNSET, /* nil or false, or there is no such key or variable */
    VALUE_UNREADABLE,
    VALUE_TEXT,
    VALUE_CUT_TEXT,
    VALUE_INTEGER,
    VALUE_TRUE,
    VALUE_OTHER,
    VALUE_END,
    VALUE_MARKER_UNREADABLE, /* of no rule: a frame that may be a marker's could not be told */
};

/* Its text comes after it, padded to a multiple of eight bytes. */
struct context_value {
    __u16 kind; /* enum value_kind */
    __u16 rule;
    __u32 length;
    __u64 number; /* an integer; or in VALUE_END what identifies the run, zero if nothing does */
};

static inline __attribute__((always_inline)) __u32 context_value_size(__u32 length)
{
    return sizeof(struct context_value) + ((length + 7) & ~7U);
}
