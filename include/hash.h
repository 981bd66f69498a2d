/* The hash behind every id, the same in BPF and on the host. It resists accidents, not attacks. */
#pragma once

#include <linux/types.h>

/* `hash` is an earlier result or a constant, since only `hash ^ value` counts. */
static inline __attribute__((always_inline)) __u64 hash_mix(__u64 hash, __u64 value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
    return hash ^ (hash >> 29);
}

/* Of any two numbers, such as a file's id and a line. */
static inline __attribute__((always_inline)) __u64 hash_pair(__u64 first, __u64 second)
{
    return hash_mix(hash_mix(0, first), second);
}
