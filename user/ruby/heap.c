#include "ruby/heap.h"

#include "ruby/objects.h"
#include "ruby/private.h"
#include "ruby/threads.h"

/* The process runs on meanwhile, so what it changes is read until it makes sense. */
#define ATTEMPTS 20

/* That is 128 GiB of the smallest pages. */
#define MAX_PAGES (1U << 23)

/* How many words of a page's descriptor may come before `start`. */
#define MAX_WORDS_BEFORE_START 8
#define MAX_DESCRIPTOR 512

struct heap {
    const struct ruby *ruby;
    struct heap_page_format format;
    uint32_t start_offset;
};

struct page {
    uint64_t body;
    uint64_t start; /* the first slot */
    uint32_t slot_size;
    uint32_t slots;
    bool is_unswept;
    uint64_t marks[HEAP_BITMAP_WORDS(HEAP_MAX_PAGE_SIZE)];
};

static struct heap heap_of(const struct ruby *ruby, const struct heap_format *format)
{
    return (struct heap){ruby, heap_page_format(ruby->vm->layout.version), format->start_offset};
}

/* An object that lives as long as the VM. */
static uint64_t witness_of(const struct ruby *ruby)
{
    uint64_t thread = memory_word(ruby->memory, ruby->vm->walker.main_thread);
    return ruby_member(ruby, thread, MEMBER_THREAD_TOP_SELF);
}

static uint64_t body_of(const struct heap *heap, uint64_t address)
{
    return address & ~(uint64_t)(heap->format.size - 1);
}

/* The first word of a page's body leads back to its descriptor. */
static uint64_t descriptor_of(const struct heap *heap, uint64_t address)
{
    return memory_word(heap->ruby->memory, body_of(heap, address));
}

static uint32_t short_at(const uint8_t *bytes, size_t offset)
{
    uint16_t value;
    memcpy(&value, bytes + offset, sizeof(value));
    return value;
}

/* One read takes the flags and the marks together, so that they are of the same GC. */
static bool describe_page(const struct heap *heap, uint64_t descriptor, struct page *page)
{
    const struct heap_page_format *format = &heap->format;
    size_t bitmap = HEAP_BITMAP_WORDS(format->size) * sizeof(uint64_t);
    size_t marks = heap->start_offset + HEAP_START_TO_BITMAPS + bitmap;
    uint8_t bytes[MAX_DESCRIPTOR];
    if (!memory_read(heap->ruby->memory, descriptor, bytes, marks + bitmap))
        return false;
    *page = (struct page){
        .slot_size = format->has_slot_size ? short_at(bytes, 0) : GC_SMALLEST_SLOT,
        .slots = short_at(bytes, format->has_slot_size ? sizeof(uint16_t) : 0),
        .is_unswept = bytes[format->flags] & 1,
    };
    memcpy(&page->start, bytes + heap->start_offset, sizeof(page->start));
    memcpy(page->marks, bytes + marks, bitmap);
    page->body = body_of(heap, page->start);
    uint64_t end = page->start - page->body + (uint64_t)page->slots * page->slot_size;
    return page->slot_size >= GC_SMALLEST_SLOT && page->start > page->body && end <= format->size &&
           end + 2ULL * page->slot_size + HEAP_PAGE_SLACK > format->size;
}

static bool is_marked(const struct page *page, uint64_t address)
{
    uint64_t bit = (address - page->body) / GC_SMALLEST_SLOT;
    return page->marks[bit / 64] >> bit % 64 & 1;
}

static bool is_garbage(const struct page *page, uint64_t address)
{
    return page->is_unswept && !is_marked(page, address);
}

/* It must be in a slot of its page, and if it is old, marked whenever no marking is under way. */
static bool witness_fits(const struct heap *heap)
{
    const struct vm *vm = &heap->ruby->vm->walker;
    uint64_t witness = witness_of(heap->ruby);
    struct page page;
    if (!describe_page(heap, descriptor_of(heap, witness), &page) ||
        page.body != body_of(heap, witness) || (witness - page.start) % page.slot_size)
        return false;
    bool is_old = (ruby_object_flags(heap->ruby, witness) & vm->old_flags) == vm->old_flags;
    return !is_old || is_marked(&page, witness) ||
           (memory_word(heap->ruby->memory, vm->gc.flags) & GC_MODE_MASK) == GC_MODE_MARKING;
}

bool ruby_find_heap_format(const struct ruby *ruby, struct heap_format *format, struct error *err)
{
    if (!ruby->vm->walker.gc.flags)
        return fail(err, "its garbage collector is not Ruby's default one, or cannot be read");
    for (uint32_t tries = 0; tries < ATTEMPTS * MAX_WORDS_BEFORE_START; tries++) {
        format->start_offset = (tries % MAX_WORDS_BEFORE_START + 1) * sizeof(uint64_t);
        struct heap heap = heap_of(ruby, format);
        if (witness_fits(&heap))
            return true;
    }
    return fail(err, "the pages of its heap fail the self-check");
}

bool ruby_is_garbage(const struct ruby *ruby, const struct heap_format *format, uint64_t object)
{
    struct heap heap = heap_of(ruby, format);
    struct page page;
    return !describe_page(&heap, descriptor_of(&heap, object), &page) ||
           page.body != body_of(&heap, object) || is_garbage(&page, object);
}

/* The list is sorted, so a new page shifts the others: it must read the same twice. */
static bool read_page_list(const struct heap *heap, uint64_t place, address_list *pages)
{
    const struct memory *memory = heap->ruby->memory;
    uint64_t items = memory_word(memory, place), counter = place + sizeof(uint64_t);
    if (heap->format.list_has_header) {
        counter = items;
        items += HEAP_LIST_HEADER;
    }
    uint64_t count = memory_word(memory, counter);
    struct page first;
    if (!count || count > MAX_PAGES || !describe_page(heap, memory_word(memory, items), &first))
        return false;
    size_t size = count * sizeof(uint64_t);
    vec_reserve(pages, count);
    pages->count = count;
    AUTO_FREE void *again = xmalloc(size);
    if (!memory_read(memory, items, pages->items, size) ||
        !memory_read(memory, items, again, size) || memcmp(again, pages->items, size) != 0 ||
        memory_word(memory, counter) != count)
        return false;
    uint64_t known = descriptor_of(heap, witness_of(heap->ruby));
    vec_for_each (descriptor, pages)
        if (*descriptor == known)
            return true;
    return false;
}

/* In objspace, the list lies between the two members that are known. */
static bool list_pages(const struct heap *heap, address_list *pages)
{
    const struct vm_gc *gc = &heap->ruby->vm->walker.gc;
    for (size_t attempt = 0; gc->counts - gc->flags < LAYOUT_MAX_STRUCT && attempt < ATTEMPTS;
         attempt++)
        for (uint64_t place = gc->flags & ~7ULL; place < gc->counts; place += sizeof(uint64_t))
            if (read_page_list(heap, place, pages))
                return true;
    return false;
}

static void visit_page(const struct heap *heap, uint64_t descriptor, uint8_t *body,
                       const struct heap_visitor *visitor)
{
    struct page page;
    if (!describe_page(heap, descriptor, &page) || page.slot_size != visitor->slot_size ||
        !memory_read(heap->ruby->memory, page.body, body,
                     page.start - page.body + (size_t)page.slots * page.slot_size) ||
        memcmp(body, &descriptor, sizeof(descriptor)) != 0)
        return; /* a page that has been freed meanwhile was empty */
    for (uint64_t i = 0; i < page.slots; i++) {
        uint64_t address = page.start + i * page.slot_size;
        const uint8_t *slot = body + (address - page.body);
        if ((*slot & CRUBY_TYPE_MASK) == visitor->type && !is_garbage(&page, address))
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
    struct heap heap = heap_of(ruby, format);
    address_list pages = {0};
    bool listed = list_pages(&heap, &pages);
    AUTO_FREE uint8_t *body = xmalloc(heap.format.size);
    for (size_t i = 0; listed && i < pages.count; i++)
        visit_page(&heap, pages.items[i], body, visitor);
    vec_deinit(&pages);
    if (!listed) {
        fail(err, "the list of its heap's pages fails the self-check");
        return HEAP_UNREADABLE;
    }
    bool may_have_moved = was_compacting || major_runs(ruby) != runs_before;
    return gc->compacting_flag && may_have_moved ? HEAP_DISTURBED : HEAP_WALKED;
}
