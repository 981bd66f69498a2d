/*
 * What the walkers read besides a stack: which methods are markers, and the steps that lead from a
 * marker's frame, or from a fiber, to a value. user/context/rules.c compiles these.
 */
#pragma once

#include <linux/types.h>

#include "hash.h"

/* All are powers of two. */
#define MAX_RULES 128
#define MAX_STEPS 1024
#define MAX_RULE_STEPS 64
#define MAX_RULES_OF_METHOD 8
#define MARKER_SLOTS 16

/* Names are compared by a hash of their length and of this many bytes at their end. */
#define NAME_HASH_BYTES 64

/* `end` is padded with zeroes. */
static inline __attribute__((always_inline)) __u64 name_hash(const __u64 end[NAME_HASH_BYTES / 8],
                                                             __u64 length)
{
    __u64 hash = length;
    for (int i = 0; i < NAME_HASH_BYTES / 8; i++)
        hash = hash_mix(hash, end[i]);
    return hash;
}

/* Of a name that a step seeks, or that a table has. It is never zero. */
static inline __attribute__((always_inline)) __u32 short_name_hash(__u64 hash)
{
    return hash >> 32 | 1;
}

enum step_kind {
    /* These begin a place. */
    STEP_SELF,
    STEP_LOCAL,
    STEP_ARGUMENT,
    STEP_FIBER_LOCAL,

    /* These go on from the value in hand. */
    STEP_IVAR,
    STEP_KEY,
    STEP_ITEM,
    STEP_CLASS,

    /* These end a place. */
    STEP_SEND,     /* if there is no value and `number` is not zero, another place is tried */
    STEP_IDENTIFY, /* the object is one of those that tell a run from the next */
};

struct step {
    __u32 name;   /* a short_name_hash() */
    __u16 kind;   /* enum step_kind */
    __u16 number; /* an index from zero; or how many steps to pass over once a value is sent */
};

/* In place of a slot: every frame of such a marker is read, not only the innermost. */
#define SLOT_OF_RUNS MARKER_SLOTS

/* Of the methods by which queries are counted. Their rules have no steps. */
#define SLOT_OF_DRIVERS (MARKER_SLOTS - 1)

struct rule {
    __u64 method; /* a name_hash() */
    __u64 owner;  /* the same, plus one for a singleton method */
    __u16 first_step;
    __u16 max_length; /* of a text that it sends */
    __u8 step_count;
    __u8 slot; /* of the markers that share one, the innermost is read */
    __u8 call; /* in SLOT_OF_DRIVERS, an `enum driver_call` */
};

/*
 * The rules of fiber-local variables come first, and have no method. Rules of one method follow one
 * another. All zeroes is a set with no rules.
 */
struct context_rules {
    __u32 count;
    __u32 fiber_count;
    __u32 required;  /* one more than the index of the rule of --when, or zero */
    __u32 file_rule; /* the same, of the rule whose marker is the top level of any file */
    struct rule rules[MAX_RULES];
    struct step steps[MAX_STEPS];
};
