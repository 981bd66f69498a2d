#include "heap/scan.h"

#include "ruby/heap.h"
#include "ruby/object_size.h"

bool scan_init(struct scan *scan, struct census *census, const struct ruby *ruby, struct error *err)
{
    *scan = (struct scan){.census = census, .live = ruby, .cache = page_cache_create(ruby->memory)};
    scan->ruby = (struct ruby){ruby->vm, &scan->cache->memory};
    scan->reader.ruby = &scan->ruby;
    kinds_init(&scan->kinds);
    return ruby_find_heap_format(ruby, &scan->slots.format, err);
}

void scan_deinit(struct scan *scan)
{
    object_reader_deinit(&scan->reader);
    kinds_deinit(&scan->kinds);
    slots_deinit(&scan->slots);
    free(scan->cache);
}

/* Returns the state of its slot. */
static uint32_t count_object(struct scan *scan, const struct ruby_object *object)
{
    uint32_t kind = kind_of(&scan->kinds, &scan->ruby, object->words);
    if (!kind) {
        scan->census->gaps[GAP_OBJECTS]++;
        return 0;
    }
    bool is_old = scan_is_old(scan, object);
    scan->reader.has_failed = false;
    amount_count(&scan->kinds.list.items[kind].amount, is_old,
                 ruby_object_size(&scan->reader, object));
    scan->census->gaps[GAP_SIZES] += scan->reader.has_failed;
    return kind | (is_old ? SLOT_OLD : 0);
}

static void count_slots(struct scan *scan, const struct heap_page *page, const uint64_t *body,
                        uint32_t *states)
{
    struct ruby_object object = {.size = page->slot_size};
    for (uint64_t i = 0; i < page->slots; i++) {
        object.address = page->start + i * page->slot_size;
        object.words = body + (object.address - page->body) / sizeof(*body);
        uint64_t type = object_type(&object);
        if (type == CRUBY_T_ZOMBIE || (type && heap_page_is_garbage(page, object.address)))
            scan->census->garbage++;
        else if (type)
            states[i] = count_object(scan, &object);
    }
}

static bool count_page(struct scan *scan, uint64_t descriptor, uint64_t *body)
{
    struct heap_page page;
    if (!heap_page_read(scan->live, &scan->slots.format, descriptor, &page))
        return ruby_is_spare_page(scan->live, descriptor);
    if ((page.start | page.slot_size) % sizeof(*body) ||
        !ruby_read_heap_body(scan->live, &page, descriptor, body))
        return false;
    struct slot_page *added = slots_add_page(&scan->slots, &page);
    if (!added)
        return false;
    scan->census->slots += page.slots;
    scan->census->slot_bytes += (uint64_t)page.slots * page.slot_size;
    count_slots(scan, &page, body, added->states);
    return true;
}

bool scan_count(struct scan *scan, struct error *err)
{
    address_list descriptors = {0};
    bool is_listed = ruby_list_heap_pages(scan->live, &scan->slots.format, &descriptors, err);
    AUTO_FREE uint64_t *body = xmalloc(scan->slots.format.page.size);
    for (size_t i = 0; is_listed && i < descriptors.count; i++)
        scan->census->gaps[GAP_PAGES] += !count_page(scan, descriptors.items[i], body);
    vec_deinit(&descriptors);
    return is_listed;
}
