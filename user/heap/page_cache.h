/* Keeps a few megabytes of another memory, so that a walk of millions of objects reads in bulk. */
#pragma once

#include "walk/memory.h"

#define CACHED_PAGE_SIZE 4096
#define CACHED_PAGES 1024

struct page_cache {
    struct memory memory; /* read through this */
    const struct memory *source;
    uint64_t numbers[CACHED_PAGES]; /* zero where there is none */
    uint8_t pages[CACHED_PAGES][CACHED_PAGE_SIZE];
};

/* To free(). */
struct page_cache *page_cache_create(const struct memory *source);

void page_cache_forget(struct page_cache *cache);
