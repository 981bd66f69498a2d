#include "heap/page_cache.h"

#include "base/alloc.h"
#include "hash.h"

static const uint8_t *page_numbered(struct page_cache *cache, uint64_t number)
{
    size_t place = (hash_mix(0, number) >> 16) % CACHED_PAGES;
    if (number && cache->numbers[place] != number) {
        bool is_read = cache->source->read(cache->source->context, number * CACHED_PAGE_SIZE,
                                           cache->pages[place], CACHED_PAGE_SIZE);
        cache->numbers[place] = is_read ? number : 0;
    }
    return number && cache->numbers[place] ? cache->pages[place] : NULL;
}

static bool read_through(void *context, uint64_t address, void *into, size_t size)
{
    struct page_cache *cache = context;
    size_t offset = address % CACHED_PAGE_SIZE, room = CACHED_PAGE_SIZE - offset;
    if (size > CACHED_PAGE_SIZE)
        return cache->source->read(cache->source->context, address, into, size);
    const uint8_t *page = page_numbered(cache, address / CACHED_PAGE_SIZE);
    if (!page)
        return false;
    memcpy(into, page + offset, size < room ? size : room);
    if (size <= room)
        return true;
    page = page_numbered(cache, address / CACHED_PAGE_SIZE + 1);
    if (page)
        memcpy((uint8_t *)into + room, page, size - room);
    return page;
}

struct page_cache *page_cache_create(const struct memory *source)
{
    struct page_cache *cache = xmalloc(sizeof(*cache));
    cache->memory = (struct memory){.read = read_through, .context = cache};
    cache->source = source;
    page_cache_forget(cache);
    return cache;
}

void page_cache_forget(struct page_cache *cache)
{
    memset(cache->numbers, 0, sizeof(cache->numbers));
}
