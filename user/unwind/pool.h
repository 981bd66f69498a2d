/* Room for tables and spaces in the array of words that the walker reads. */
#pragma once

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

/* `first` is never 0, which means "none" to the walker. */
struct pool_range {
    uint32_t first;
    uint32_t count;
};

struct pool_storage {
    uint32_t size; /* in words */
    bool (*write)(void *context, uint32_t first, const uint64_t *words, uint32_t count);
    void *context;
};

/* All zeroes but for `storage` is an empty one. */
struct pool {
    struct pool_storage storage;
    VEC(struct pool_range) used; /* in order */
};

void pool_deinit(struct pool *pool);

/* Copies words in. The range is empty if there is no room for them. */
struct pool_range pool_add(struct pool *pool, const uint64_t *words, size_t count);

/* No walk may still be using the words. An empty range is ignored. */
bool pool_has_room(const struct pool *pool, size_t count);
void pool_free(struct pool *pool, struct pool_range range);
