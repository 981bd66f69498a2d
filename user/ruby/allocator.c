#include "ruby/allocator.h"

#include "base/memory_cache.h"
#include "ruby/objects.h"
#include "walk/ruby_allocator.h"

/* How far into a Ractor its cache is sought. */
#define RACTOR_SEARCH_SIZE 1024

#define WORD sizeof(uint64_t)

/* Each pool must have no page, or one of its own size with its free slots in it. */
static bool cache_fits(const struct ruby *ruby, const struct heap_format *heap,
                       const struct allocator *allocator)
{
    bool has_page = false;
    for (uint64_t pool = 0; pool < allocator->pools; pool++) {
        uint64_t words[2]; /* the list, and the page */
        struct heap_page page;
        if (!memory_read(ruby->memory, allocator->main_cache - WORD + pool * allocator->stride,
                         words, sizeof(words)))
            return false;
        if (words[1] ? !heap_page_read(ruby, heap, words[1], &page) ||
                           page.slot_size != (uint32_t)GC_SMALLEST_SLOT << pool ||
                           (words[0] && heap_body_of(heap, words[0]) != page.body)
                     : words[0])
            return false;
        has_page |= words[1] != 0;
    }
    return has_page;
}

static bool find_in_ractor(const struct ruby *ruby, const struct heap_format *heap,
                           struct allocator *allocator)
{
    uint64_t thread = memory_word(ruby->memory, ruby->vm->walker.main_thread);
    uint64_t ractor = ruby_member(ruby, thread, MEMBER_THREAD_RACTOR);
    for (uint32_t offset = WORD; ractor && offset < RACTOR_SEARCH_SIZE; offset += WORD) {
        allocator->ractor_cache = offset;
        allocator->main_cache = allocator->cache_offset
                                    ? memory_word(ruby->memory, ractor + offset) + CACHE_FIRST_PAGE
                                    : ractor + offset;
        if (cache_fits(ruby, heap, allocator))
            return true;
    }
    return false;
}

bool ruby_find_allocator(const struct ruby *live, const struct heap_format *heap,
                         struct allocator *allocator)
{
    struct memory_cache cache;
    memory_cache_init(&cache, live->memory);
    const struct ruby ruby = {live->vm, &cache.memory};
    struct ruby_version version = ruby.vm->layout.version;
    bool has_ractors = ruby.vm->walker.thread.ractor;
    bool counts_in_cache = ruby_version_at_least(version, 4, 0);
    struct allocator found = {
        .cache_offset = ruby_version_at_least(version, 3, 4) ? CACHE_FIRST_PAGE : 0,
        .pools = ruby_version_at_least(version, 3, 2) ? GC_POOLS : 1,
        .stride = (counts_in_cache || !has_ractors ? 3 : 2) * WORD,
        .list_distance = (has_ractors ? 1 : 2) * WORD,
        .page_free_slots = (heap->page.has_slot_size ? 2 : 1) * sizeof(uint16_t),
        .page_free_list = (uint16_t)(heap->start_offset + WORD),
        .counts_in_cache = counts_in_cache,
    };
    if (has_ractors) {
        if (!find_in_ractor(&ruby, heap, &found))
            return false;
    } else {
        found.main_cache = ruby.vm->walker.gc.flags + gc_page_in_use_offset(version);
        struct heap_page page;
        if (!heap_page_read(&ruby, heap, memory_word(ruby.memory, found.main_cache), &page))
            return false;
    }
    *allocator = found;
    return true;
}

uint8_t ruby_pools_in_use(const struct ruby *ruby, const struct allocator *allocator)
{
    struct ruby_reader reader;
    walk_bind(ruby->memory);
    return ruby_load_cache(&reader, allocator, allocator->main_cache)
               ? cache_pools_in_use(&reader, allocator)
               : 0;
}

#define MAX_BITMAP_WORDS HEAP_BITMAP_WORDS(HEAP_MAX_PAGE_SIZE)

static uint32_t bits_at(const uint64_t *bitmap, uint64_t index, uint32_t width)
{
    return bitmap[index * width / 64] >> index * width % 64 & ((1U << width) - 1);
}

/* An object is marked before it ages, so its mark is read first. */
struct slot_state ruby_read_slot(const struct ruby *ruby, const struct heap_format *heap,
                                 uint64_t slot)
{
    bool has_ages = !ruby_promotes_early(ruby->vm);
    size_t words = HEAP_BITMAP_WORDS(heap->page.size), start = heap->start_offset / WORD;
    size_t bitmaps = start + HEAP_START_TO_BITMAPS / WORD;
    size_t ages = bitmaps + HEAP_BITMAPS_BEFORE_AGES * words;
    uint64_t page[HEAP_MAX_WORDS_BEFORE_START + HEAP_START_TO_BITMAPS / WORD +
                  (HEAP_BITMAPS_BEFORE_AGES + 2) * MAX_BITMAP_WORDS];
    uint64_t object[2], body = heap_body_of(heap, slot);
    if (!memory_read(ruby->memory, heap_descriptor_of(ruby, heap, slot), page,
                     ((has_ages ? ages : bitmaps) + 2 * words) * WORD) ||
        heap_body_of(heap, page[start]) != body ||
        !memory_read(ruby->memory, slot, object, sizeof(object)))
        return (struct slot_state){0};
    uint64_t index = (slot - body) / GC_SMALLEST_SLOT;
    return (struct slot_state){
        .flags = object[0],
        .class = object[1],
        .age = has_ages ? bits_at(page + ages, index, 2) : object[0] >> GC_AGE_SHIFT & GC_OLD_AGE,
        .is_marked = bits_at(page + bitmaps + words, index, 1),
        .never_ages = bits_at(page + bitmaps, index, 1),
    };
}
