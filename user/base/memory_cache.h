/*
 * Remembers a few blocks of another memory. It saves system calls, and what is read twice through
 * it reads the same, even if the process has moved on. Use one for a moment only.
 */
#pragma once

#include "walk/memory.h"

#define MEMORY_CACHE_BLOCK 1024
#define MEMORY_CACHE_BLOCKS 32

struct memory_cache {
    struct memory memory; /* read through this */
    const struct memory *source;
    size_t filled; /* how many blocks were ever read; the oldest makes way */
    uint64_t addresses[MEMORY_CACHE_BLOCKS];
    uint8_t blocks[MEMORY_CACHE_BLOCKS][MEMORY_CACHE_BLOCK];
};

/* Empties the cache, which must not move afterwards. It needs no cleaning up. */
void memory_cache_init(struct memory_cache *cache, const struct memory *source);
