/* The state of one native walk, and the lookups in the pool. */
#pragma once

#include "arch_unwind.h"
#include "hash.h"
#include "records.h"
#include "vm_tags.h"
#include "walk/target.h"

#define NATIVE_WINDOW 32768

/* A frame's save area is the words in which a rule can find something, up to its return address. */
#define NATIVE_SAVE_BYTES (UNWIND_SAVE_WORDS * 8)

/* Generated code has no larger frames, and calls none of its kind that is further away. */
#define NATIVE_JIT_MAX_FRAME (1 << 16)
#define NATIVE_JIT_MAX_DISTANCE (1ULL << 30)

/* On x86-64, YJIT pushes three registers on entry, and up to ten more around a call. */
#define NATIVE_JIT_WORDS 16

#define NATIVE_CACHE_SIZE 16384
#define NATIVE_RECENT_RULES 512

/* Each tag comes with several native frames. They are passed in batches to spare the verifier. */
#define NATIVE_TAG_BATCH 32
#define NATIVE_TAG_BATCHES (UNWIND_MAX_FRAMES / 4 / NATIVE_TAG_BATCH)

struct native_walk {
    /* Set these before native_walk(). */
    __u64 registers[UNWIND_REGISTER_COUNT];
    __u64 stack_end; /* where an earlier walk of this thread ended; a hint, which may be wrong */
    __u64 tag;       /* the innermost rb_vm_tag, or 0 */
    struct vm_tags tags;
    __u32 space; /* the position of the process's space in the pool */

    /* The results, with `stack`. */
    __u32 count; /* of its callers */
    __u32 space_id;
    __u32 failure; /* enum unwind_failure */

    __u32 region_count;
    __u32 lookup_failure; /* why the last lookup gave no rule */
    __u64 rule_varies;    /* that lookup's rule holds for this frame, but not for its address */
    __u64 code_mask;      /* the bits of a signed return address that are the address */
    __u64 address;        /* in the frame that is being left */
    __u64 tag_batches;    /* that were passed whole */

    /* Where a return address is sought. A chain of BPF calls has only 512 bytes of stack in all. */
    __u64 jit_frame[NATIVE_JIT_WORDS];

    /* Entries of the cache that callers have needed lately. These are all on one or two pages. */
    __u64 recent[NATIVE_RECENT_RULES];

    /* A copy of the stack, from one frame's save area on. */
    __u64 window_start;
    __u64 window_reach; /* a save area is inside if it starts less than this far in */
    __u64 window[UNWIND_SAVE_WORDS + NATIVE_WINDOW / 8];

    struct native_stack_record stack;
};

/* Whoever includes the walker provides these. A word outside the pool is NULL. */
WALK_INLINE struct native_walk *native_walk_of(walk_state state);
WALK_INLINE const __u64 *native_pool_word(__u32 position);

/*
 * Rules by address and space: the upper half of their hash above the rule. An entry is one word, so
 * CPUs can share the cache without a lock. A key has two slots: a miss costs the walk a round, and
 * two frames of a recursion that evicted each other would use those up.
 */
static volatile __u64 native_cache[NATIVE_CACHE_SIZE];

WALK_INLINE __u64 native_cache_key(const struct native_walk *walk)
{
    return hash_mix((__u64)walk->space_id << 32, walk->address);
}

WALK_INLINE volatile __u64 *native_cache_pair(__u64 key)
{
    return &native_cache[walk_bounded(key, NATIVE_CACHE_SIZE - 2)];
}

WALK_INLINE __u32 native_cached_rule(__u64 key)
{
    volatile __u64 *pair = native_cache_pair(key);
    __u64 entry = pair[0];
    if (unlikely((entry ^ key) >> 32))
        entry = pair[1];
    return (entry ^ key) >> 32 ? 0 : (__u32)entry;
}

WALK_INLINE __u32 native_callers_rule(struct native_walk *walk)
{
    __u64 key = native_cache_key(walk);
    __u64 *recent = &walk->recent[walk_bounded(key, NATIVE_RECENT_RULES - 1)];
    if (unlikely((*recent ^ key) >> 32 || !(__u32)*recent))
        *recent = key >> 32 << 32 | native_cached_rule(key);
    return (__u32)*recent;
}

WALK_INLINE void native_cache_rule(__u64 key, __u32 rule)
{
    volatile __u64 *pair = native_cache_pair(key);
    pair[1] = pair[0];
    pair[0] = key >> 32 << 32 | rule;
}

/*
 * The position of the last of `count` ascending words that is at most `key`, or else `first`. All
 * are below 2^63. There is no branch on the comparison, for each would double the verifier's paths.
 */
WALK_FUNCTION int native_search(__u32 first, __u32 count, __u64 key)
{
    WALK_LOOP
    for (int step = 0; step < UNWIND_SEARCH_STEPS && count > 1; step++) {
        __u32 half = count / 2;
        const __u64 *word = native_pool_word(first + half);
        if (!word)
            break;
        __u64 above = (__s64)(key - *word) >> 63;
        walk_opaque(above);
        first += half & ~above;
        count -= half;
    }
    return (int)first;
}

/* Finds the region that holds `address`, and the link-time address that it has there. */
WALK_INLINE bool native_find_region(const struct native_walk *walk, __u64 address,
                                    struct unwind_region *region, __u32 *linked)
{
    __u32 starts = walk->space + 1;
    __u32 position = native_search(starts, walk->region_count, address);
    __u32 details = starts + walk->region_count + (position - starts) * UNWIND_REGION_WORDS;
    const __u64 *start = native_pool_word(position);
    const __u64 *low = native_pool_word(details);
    const __u64 *high = native_pool_word(details + 1);
    if (!walk->region_count || !start || !low || !high)
        return false;
    __u64 words[UNWIND_REGION_WORDS] = {*low, *high};
    __builtin_memcpy(region, words, sizeof(words));
    *linked = region->address + (__u32)(address - *start);
    return address - *start < region->size;
}

WALK_INLINE __u32 native_rule_at(const struct unwind_region *region, __u32 linked)
{
    const __u64 *row = native_pool_word(
        native_search(region->first_row, region->row_count, unwind_row(linked, ~0U)));
    return row ? (__u32)*row : 0;
}

WALK_INLINE bool native_is_near(__u64 address, __u64 other)
{
    return address - other + NATIVE_JIT_MAX_DISTANCE < 2 * NATIVE_JIT_MAX_DISTANCE;
}

/* Returns whether there may be more. */
WALK_FUNCTION int native_pass_tag_batch(walk_state state)
{
    struct native_walk *walk = native_walk_of(state);
    if (!walk)
        return false;
    WALK_LOOP
    for (int i = 0; i < NATIVE_TAG_BATCH; i++) {
        if (!walk->tag || walk->tag >= walk->registers[UNWIND_SP])
            return false;
        walk->tag = walk_read_word(walk->tag + walk->tags.previous);
    }
    if (++walk->tag_batches >= NATIVE_TAG_BATCHES)
        walk->tag = 0;
    return true;
}

/* Moves walk->tag on to the nearest one that is not below the stack pointer, or to 0. */
WALK_INLINE void native_pass_tags(walk_state state)
{
    WALK_LOOP
    for (int i = 0; i < NATIVE_TAG_BATCHES; i++)
        if (!native_pass_tag_batch(state))
            break;
}
