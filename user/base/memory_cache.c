#include "base/memory_cache.h"

static const uint8_t *block_at(struct memory_cache *cache, uint64_t address)
{
    for (size_t i = 0; i < cache->filled && i < MEMORY_CACHE_BLOCKS; i++)
        if (cache->addresses[i] == address)
            return cache->blocks[i];

    size_t slot = cache->filled++ % MEMORY_CACHE_BLOCKS;
    bool read = memory_read(cache->source, address, cache->blocks[slot], MEMORY_CACHE_BLOCK);
    cache->addresses[slot] = read ? address : UINT64_MAX;
    return read ? cache->blocks[slot] : NULL;
}

static bool read_cached(void *context, uint64_t address, void *into, size_t size)
{
    struct memory_cache *cache = context;
    if (size > MEMORY_CACHE_BLOCK)
        return memory_read(cache->source, address, into, size);
    for (size_t done = 0; done < size;) {
        size_t offset = (address + done) % MEMORY_CACHE_BLOCK;
        size_t part =
            size - done < MEMORY_CACHE_BLOCK - offset ? size - done : MEMORY_CACHE_BLOCK - offset;
        const uint8_t *block = block_at(cache, address + done - offset);
        if (!block)
            return false;
        memcpy((uint8_t *)into + done, block + offset, part);
        done += part;
    }
    return true;
}

void memory_cache_init(struct memory_cache *cache, const struct memory *source)
{
    cache->memory = (struct memory){.read = read_cached, .context = cache};
    cache->source = source;
    cache->filled = 0;
}
