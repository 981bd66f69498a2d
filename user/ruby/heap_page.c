#include "ruby/heap_page.h"

#include "ruby/objects.h"

/* The process runs on meanwhile, so what it changes is read until it makes sense. */
#define ATTEMPTS 20

#define MAX_DESCRIPTOR 512

uint64_t ruby_lasting_object(const struct ruby *ruby)
{
    uint64_t thread = memory_word(ruby->memory, ruby->vm->walker.main_thread);
    return ruby_member(ruby, thread, MEMBER_THREAD_TOP_SELF);
}

static uint32_t short_at(const uint8_t *bytes, size_t offset)
{
    uint16_t value;
    memcpy(&value, bytes + offset, sizeof(value));
    return value;
}

/* One read takes the flags and the marks together, so that they are of the same GC. */
bool heap_page_read(const struct ruby *ruby, const struct heap_format *format, uint64_t descriptor,
                    struct heap_page *page)
{
    const struct heap_page_format *fixed = &format->page;
    size_t bitmap = HEAP_BITMAP_WORDS(fixed->size) * sizeof(uint64_t);
    size_t marks = format->start_offset + HEAP_START_TO_BITMAPS + bitmap;
    uint8_t bytes[MAX_DESCRIPTOR];
    if (!memory_read(ruby->memory, descriptor, bytes, marks + bitmap))
        return false;
    *page = (struct heap_page){
        .slot_size = fixed->has_slot_size ? short_at(bytes, 0) : GC_SMALLEST_SLOT,
        .slots = short_at(bytes, fixed->has_slot_size ? sizeof(uint16_t) : 0),
        .is_unswept = bytes[fixed->flags] & 1,
    };
    memcpy(&page->start, bytes + format->start_offset, sizeof(page->start));
    memcpy(page->marks, bytes + marks, bitmap);
    page->body = heap_body_of(format, page->start);
    uint64_t end = page->start - page->body + (uint64_t)page->slots * page->slot_size;
    return page->slot_size >= GC_SMALLEST_SLOT && page->start > page->body && end <= fixed->size &&
           end + 2ULL * page->slot_size + HEAP_PAGE_SLACK > fixed->size;
}

bool heap_page_of(const struct ruby *ruby, const struct heap_format *format, uint64_t object,
                  struct heap_page *page)
{
    return heap_page_read(ruby, format, heap_descriptor_of(ruby, format, object), page) &&
           page->body == heap_body_of(format, object) && object >= page->start &&
           !((object - page->start) % page->slot_size);
}

bool heap_page_is_marked(const struct heap_page *page, uint64_t object)
{
    uint64_t bit = (object - page->body) / GC_SMALLEST_SLOT;
    return page->marks[bit / 64] >> bit % 64 & 1;
}

bool ruby_is_garbage(const struct ruby *ruby, const struct heap_format *format, uint64_t object)
{
    struct heap_page page;
    return !heap_page_of(ruby, format, object, &page) || heap_page_is_garbage(&page, object);
}

/* It must be in a slot of its page, and if it is old, marked whenever no marking is under way. */
static bool lasting_object_fits(const struct ruby *ruby, const struct heap_format *format)
{
    const struct vm *vm = &ruby->vm->walker;
    uint64_t object = ruby_lasting_object(ruby);
    struct heap_page page;
    if (!heap_page_of(ruby, format, object, &page))
        return false;
    bool is_old = (ruby_object_flags(ruby, object) & vm->old_flags) == vm->old_flags;
    return !is_old || heap_page_is_marked(&page, object) ||
           (memory_word(ruby->memory, vm->gc.flags) & GC_MODE_MASK) == GC_MODE_MARKING;
}

bool ruby_heap_is_readable(const struct ruby_vm *vm, struct error *err)
{
    struct ruby_version version = vm->layout.version;
    if (ruby_has_gc_per_ractor(version))
        return fail(err, "this rbpf cannot read the heap of Ruby %u.%u", version.major,
                    version.minor);
    return vm->walker.gc.flags ||
           fail(err, "its garbage collector is not Ruby's default one, or cannot be read");
}

bool ruby_find_heap_format(const struct ruby *ruby, struct heap_format *format, struct error *err)
{
    if (!ruby_heap_is_readable(ruby->vm, err))
        return false;
    format->page = heap_page_format(ruby->vm->layout.version);
    for (uint32_t tries = 0; tries < ATTEMPTS * HEAP_MAX_WORDS_BEFORE_START; tries++) {
        format->start_offset = (tries % HEAP_MAX_WORDS_BEFORE_START + 1) * sizeof(uint64_t);
        if (lasting_object_fits(ruby, format))
            return true;
    }
    return fail(err, "the pages of its heap fail the self-check");
}
