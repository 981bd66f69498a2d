#include "unwind/pool.h"

#include <string.h>

void pool_deinit(struct pool *pool)
{
    vec_deinit(&pool->used);
}

/* The start of the first gap that is large enough, or 0. `*index` is that of the range after it. */
static uint32_t find_room(const struct pool *pool, size_t count, size_t *index)
{
    uint32_t first = 1;
    size_t next = 0;
    for (; next < pool->used.count && pool->used.items[next].first - first < count; next++)
        first = pool->used.items[next].first + pool->used.items[next].count;
    *index = next;
    return first + count <= pool->storage.size ? first : 0;
}

bool pool_has_room(const struct pool *pool, size_t count)
{
    size_t index;
    return count && find_room(pool, count, &index);
}

struct pool_range pool_add(struct pool *pool, const uint64_t *words, size_t count)
{
    size_t index;
    uint32_t first = find_room(pool, count, &index);
    const struct pool_storage *storage = &pool->storage;
    if (!count || !first || !storage->write(storage->context, first, words, (uint32_t)count))
        return (struct pool_range){0};

    vec_reserve(&pool->used, pool->used.count + 1);
    struct pool_range *range = &pool->used.items[index];
    memmove(range + 1, range, (pool->used.count++ - index) * sizeof(*range));
    *range = (struct pool_range){first, (uint32_t)count};
    return *range;
}

void pool_free(struct pool *pool, struct pool_range range)
{
    size_t kept = 0;
    vec_for_each (used, &pool->used)
        if (used->first != range.first)
            pool->used.items[kept++] = *used;
    pool->used.count = kept;
}
