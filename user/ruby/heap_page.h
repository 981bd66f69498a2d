/* The pages of the collector's heap, read through their descriptors. */
#pragma once

#include "base/error.h"
#include "ruby/private.h"
#include "ruby/ruby.h"

/* How many words of a page's descriptor may come before `start`. */
#define HEAP_MAX_WORDS_BEFORE_START 8

/* What no header tells of the collector's pages, as found in a live process. */
struct heap_format {
    struct heap_page_format page;
    uint32_t start_offset; /* in a page's descriptor */
};

/* Fails if no search for its format can succeed. */
bool ruby_heap_is_readable(const struct ruby_vm *vm, struct error *err);

bool ruby_find_heap_format(const struct ruby *ruby, struct heap_format *format, struct error *err);

struct heap_page {
    uint64_t body;
    uint64_t start; /* the first slot */
    uint32_t slot_size;
    uint32_t slots;
    bool is_unswept;
    uint64_t marks[HEAP_BITMAP_WORDS(HEAP_MAX_PAGE_SIZE)];
};

static inline uint64_t heap_body_of(const struct heap_format *format, uint64_t address)
{
    return address & ~(uint64_t)(format->page.size - 1);
}

/* The first word of a page's body leads back to its descriptor. */
static inline uint64_t heap_descriptor_of(const struct ruby *ruby, const struct heap_format *format,
                                          uint64_t address)
{
    return memory_word(ruby->memory, heap_body_of(format, address));
}

/* False unless what is there makes sense as a descriptor. */
bool heap_page_read(const struct ruby *ruby, const struct heap_format *format, uint64_t descriptor,
                    struct heap_page *page);

/* The page that has a slot at `object`. */
bool heap_page_of(const struct ruby *ruby, const struct heap_format *format, uint64_t object,
                  struct heap_page *page);

bool heap_page_is_marked(const struct heap_page *page, uint64_t object);

/* Whether the collector has found an object dead. What it refers to may be freed already. */
static inline bool heap_page_is_garbage(const struct heap_page *page, uint64_t object)
{
    return page->is_unswept && !heap_page_is_marked(page, object);
}

/* The same, and also if it is in no page. */
bool ruby_is_garbage(const struct ruby *ruby, const struct heap_format *format, uint64_t object);

/* An object that lives as long as the VM. */
uint64_t ruby_lasting_object(const struct ruby *ruby);
