#include "heap/slots.h"

/* How many places outside the known pages are looked at, in case a new page is there. */
#define MAX_MISSES (1 << 16)

static struct slot_page no_page = {.slot_size = 1};

void slots_deinit(struct slots *slots)
{
    vec_for_each (page, &slots->pages)
        free(*page);
    vec_deinit(&slots->pages);
    map_deinit(&slots->by_body);
}

struct slot_page *slots_add_page(struct slots *slots, const struct heap_page *page)
{
    if (map_get(&slots->by_body, page->body))
        return NULL;
    struct slot_page header = {
        .start = page->start, .slot_size = page->slot_size, .count = page->slots};
    size_t words = pending_words(&header);
    struct slot_page *added =
        xcalloc(1, sizeof(header) + 2 * words * sizeof(uint64_t) + page->slots * sizeof(uint32_t));
    *added = header;
    added->pending[0] = (uint64_t *)(added + 1);
    added->pending[1] = added->pending[0] + words;
    added->states = (uint32_t *)(added->pending[1] + words);
    vec_push(&slots->pages, added);
    map_put(&slots->by_body, page->body, added);
    return added;
}

static struct slot_page *page_of(struct slots *slots, const struct ruby *ruby, uint64_t address)
{
    uint64_t body = heap_body_of(&slots->format, address);
    struct slot_page *known = map_get(&slots->by_body, body);
    if (known || slots->misses == MAX_MISSES)
        return known ?: &no_page;
    struct heap_page page;
    if (heap_page_read(ruby, &slots->format, heap_descriptor_of(ruby, &slots->format, body),
                       &page) &&
        page.body == body)
        return slots_add_page(slots, &page);
    slots->misses++;
    map_put(&slots->by_body, body, &no_page);
    return &no_page;
}

static bool is_within(const struct slot_page *page, uint64_t address)
{
    return address - page->start < (uint64_t)page->count * page->slot_size;
}

bool slots_find(struct slots *slots, const struct ruby *ruby, uint64_t address, struct slot *slot)
{
    if (!slots->last || !is_within(slots->last, address))
        slots->last = page_of(slots, ruby, address);
    uint32_t offset = (uint32_t)(address - slots->last->start);
    *slot = (struct slot){slots->last, offset / slots->last->slot_size};
    return is_within(slots->last, address) && !(offset % slots->last->slot_size);
}
