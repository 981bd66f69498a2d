/* The hash behind every id, the same in BPF and on the host. It resists accidents, not attacks. */
#pragma once

#include <linux/types.h>

static inline __attribute__((always_inline)) __u64 hash_mix(__u64 hash, __u64 value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
    return hash ^ (hash >> 29);
}
