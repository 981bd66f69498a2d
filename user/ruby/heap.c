#include "ruby/heap.h"

#include "ruby/objects.h"

/* The process runs on meanwhile, so what it changes is read until it makes sense. */
#define ATTEMPTS 20

/* That is 128 GiB of the smallest pages. */
#define MAX_PAGES (1U << 23)

struct heap {
    const struct ruby *ruby;
    const struct heap_format *format;
};

/* Its descriptor begins with its size of slot and their count. */
bool ruby_is_spare_page(const struct ruby *ruby, uint64_t descriptor)
{
    uint32_t sizes;
    return ruby_version_at_least(ruby->vm->layout.version, 3, 4) &&
           memory_read(ruby->memory, descriptor, &sizes, sizeof(sizes)) && !sizes;
}

/* The list is sorted, so a new page shifts the others: it must read the same twice. */
static bool read_page_list(const struct heap *heap, uint64_t place, address_list *pages)
{
    const struct memory *memory = heap->ruby->memory;
    uint64_t items = memory_word(memory, place), counter = place + sizeof(uint64_t);
    if (heap->format->page.list_has_header) {
        counter = items;
        items += HEAP_LIST_HEADER;
    }
    uint64_t count = memory_word(memory, counter), first = memory_word(memory, items);
    struct heap_page page;
    if (!count || count > MAX_PAGES ||
        !(heap_page_read(heap->ruby, heap->format, first, &page) ||
          ruby_is_spare_page(heap->ruby, first)))
        return false;
    size_t size = count * sizeof(uint64_t);
    vec_reserve(pages, count);
    pages->count = count;
    AUTO_FREE void *again = xmalloc(size);
    if (!memory_read(memory, items, pages->items, size) ||
        !memory_read(memory, items, again, size) || memcmp(again, pages->items, size) != 0 ||
        memory_word(memory, counter) != count)
        return false;
    uint64_t known = heap_descriptor_of(heap->ruby, heap->format, ruby_lasting_object(heap->ruby));
    vec_for_each (descriptor, pages)
        if (*descriptor == known)
            return true;
    return false;
}

/* In objspace, the list lies between the two members that are known. */
bool ruby_list_heap_pages(const struct ruby *ruby, const struct heap_format *format,
                          address_list *pages, struct error *err)
{
    const struct vm_gc *gc = &ruby->vm->walker.gc;
    for (size_t attempt = 0; gc->counts - gc->flags < LAYOUT_MAX_STRUCT && attempt < ATTEMPTS;
         attempt++)
        for (uint64_t place = gc->flags & ~7ULL; place < gc->counts; place += sizeof(uint64_t))
            if (read_page_list(&(struct heap){ruby, format}, place, pages))
                return true;
    return fail(err, "the list of its heap's pages fails the self-check");
}

bool ruby_read_heap_body(const struct ruby *ruby, const struct heap_page *page, uint64_t descriptor,
                         void *body)
{
    return memory_read(ruby->memory, page->body, body,
                       page->start - page->body + (size_t)page->slots * page->slot_size) &&
           memcmp(body, &descriptor, sizeof(descriptor)) == 0;
}

static void visit_page(const struct heap *heap, uint64_t descriptor, uint8_t *body,
                       const struct heap_visitor *visitor)
{
    struct heap_page page;
    if (!heap_page_read(heap->ruby, heap->format, descriptor, &page) ||
        page.slot_size != visitor->slot_size ||
        !ruby_read_heap_body(heap->ruby, &page, descriptor, body))
        return; /* a page that has been freed meanwhile was empty */
    for (uint64_t i = 0; i < page.slots; i++) {
        uint64_t address = page.start + i * page.slot_size;
        const uint8_t *slot = body + (address - page.body);
        if ((*slot & CRUBY_TYPE_MASK) == visitor->type && !heap_page_is_garbage(&page, address))
            visitor->visit(visitor->context, address, slot);
    }
}

static uint64_t major_runs(const struct ruby *ruby)
{
    return memory_word(ruby->memory, ruby->vm->walker.gc.counts + sizeof(uint64_t));
}

enum heap_outcome ruby_walk_heap(const struct ruby *ruby, const struct heap_format *format,
                                 const struct heap_visitor *visitor, struct error *err)
{
    const struct vm_gc *gc = &ruby->vm->walker.gc;
    uint64_t runs_before = major_runs(ruby);
    bool was_compacting = memory_word(ruby->memory, gc->flags) & gc->compacting_flag;
    struct heap heap = {ruby, format};
    address_list pages = {0};
    bool listed = ruby_list_heap_pages(ruby, format, &pages, err);
    AUTO_FREE uint8_t *body = xmalloc(format->page.size);
    for (size_t i = 0; listed && i < pages.count; i++)
        visit_page(&heap, pages.items[i], body, visitor);
    vec_deinit(&pages);
    if (!listed)
        return HEAP_UNREADABLE;
    bool may_have_moved = was_compacting || major_runs(ruby) != runs_before;
    return gc->compacting_flag && may_have_moved ? HEAP_DISTURBED : HEAP_WALKED;
}
