/*
 * How the walkers read a target. They are headers that compile both for BPF and for the host, where
 * they read through the `struct memory` given to walk_bind().
 */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#define WALK_INLINE static inline __attribute__((always_inline))

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#ifdef __bpf__

#include <bpf/bpf_helpers.h>

/*
 * A global function, which the verifier checks once however often a loop calls it. Linux 5.10 lets
 * it take and return only scalars, so it finds its state through a `walk_state`: the CPU's number.
 */
#define WALK_FUNCTION __attribute__((noinline))
typedef __u32 walk_state;

/* Keeps a loop a loop: unrolled, it takes longer to verify and falls out of the CPU's caches. */
#define WALK_LOOP _Pragma("clang loop unroll(disable)")

/* Makes the compiler forget what it knows of a variable, so that a check on it is kept. */
#define walk_opaque(variable) asm volatile("" : "+r"(variable))

/* Zero on success. On failure `into` is zeroed. */
WALK_INLINE long walk_read(void *into, __u32 size, __u64 address)
{
    return bpf_probe_read_user(into, size, (const void *)address);
}

#else

#include "walk/memory.h"

#define WALK_FUNCTION static inline
typedef void *walk_state;

#define WALK_LOOP
#define walk_opaque(variable) (void)(variable)

static const struct memory *walk_memory;

/* Chooses the memory that the walkers included by this source file read. */
WALK_INLINE void walk_bind(const struct memory *memory)
{
    walk_memory = memory;
}

WALK_INLINE long walk_read(void *into, __u32 size, __u64 address)
{
    return memory_read(walk_memory, address, into, size) ? 0 : -1;
}

#endif

/*
 * Between two samples the target pushes our own memory out of the caches and the TLB. Loads that
 * nothing waits for have their misses at the same time, and BPF has no other way to ask for that.
 */
WALK_INLINE void walk_prefetch(const void *address)
{
    (void)*(volatile const __u8 *)address;
}

#define walk_prefetch_every(start, size, stride)                             \
    _Pragma("GCC unroll 64") for (__u64 at = 0; at < (size); at += (stride)) \
        walk_prefetch((const char *)(start) + at)

#define WALK_PAGE 4096
#define walk_prefetch_pages(start, size) walk_prefetch_every(start, size, WALK_PAGE)

/* The word at an address, or zero. */
WALK_INLINE __u64 walk_read_word(__u64 address)
{
    __u64 word;
    walk_read(&word, sizeof(word), address);
    return word;
}

/* An address at which every read fails. */
#define WALK_NOWHERE (1ULL << 63)

/* The pointer at an address, or WALK_NOWHERE, so that a chain of reads fails if any of them did. */
WALK_INLINE __u64 walk_read_pointer(__u64 address)
{
    __u64 pointer;
    return walk_read(&pointer, sizeof(pointer), address) ? WALK_NOWHERE : pointer;
}

/* `value & mask`, in a form that old verifiers can bound. */
WALK_INLINE __u64 walk_bounded(__u64 value, __u64 mask)
{
    walk_opaque(value);
    return value & mask;
}
