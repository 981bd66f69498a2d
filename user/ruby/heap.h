/*
 * Walks the objects of a VM's heap, page by page. Nothing is stopped meanwhile, so an object that
 * is born or moved during the walk may be missed, and one that is seen may die straight after.
 */
#pragma once

#include "ruby/heap_page.h"
#include "ruby/threads.h"

/* Replaces the contents of a list with the descriptors of the heap's pages. */
bool ruby_list_heap_pages(const struct ruby *ruby, const struct heap_format *format,
                          address_list *pages, struct error *err);

/* From 3.4 on, a page that has been emptied stays in that list, with no slots. */
bool ruby_is_spare_page(const struct ruby *ruby, uint64_t descriptor);

/* Copies a page's body up to the end of its slots. False if it has been freed meanwhile. */
bool ruby_read_heap_body(const struct ruby *ruby, const struct heap_page *page, uint64_t descriptor,
                         void *body);

struct heap_visitor {
    uint32_t slot_size; /* pages of other sizes are not read */
    uint32_t type;      /* a CRUBY_T_*: other objects are passed over */

    /* Hears of each object that is not garbage. `slot` is a copy of it. */
    void (*visit)(void *context, uint64_t address, const uint8_t *slot);
    void *context;
};

enum heap_outcome {
    HEAP_WALKED,
    HEAP_DISTURBED, /* walked, but a major GC ran meanwhile, which may have moved objects */
    HEAP_UNREADABLE,
};

/* Sets `err` if the heap is unreadable. */
enum heap_outcome ruby_walk_heap(const struct ruby *ruby, const struct heap_format *format,
                                 const struct heap_visitor *visitor, struct error *err);
