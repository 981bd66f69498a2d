/* Finds the pages that a VM allocates from, and tells what became of an object since. */
#pragma once

#include "gc_state.h"
#include "ruby/heap_page.h"

/*
 * The cache is known by the pages in it. So this fails, for now, from a GC until the next
 * allocation. What it finds is true of the process's forks too.
 */
bool ruby_find_allocator(const struct ruby *ruby, const struct heap_format *heap,
                         struct allocator *allocator);

/* A bit for each pool in which the main Ractor has a page. */
uint8_t ruby_pools_in_use(const struct ruby *ruby, const struct allocator *allocator);

/* What the collector knows of the object in a slot. */
struct slot_state {
    uint64_t flags; /* zero if the slot is free, or its page has been freed */
    uint64_t class;
    uint32_t age; /* how many markings it has survived, up to GC_OLD_AGE */
    bool is_marked;
    bool never_ages; /* it has no write barrier */
};

struct slot_state ruby_read_slot(const struct ruby *ruby, const struct heap_format *heap,
                                 uint64_t slot);

/* Whether an object that an old one refers to can become old at its first marking. */
static inline bool ruby_promotes_early(const struct ruby_vm *vm)
{
    return !ruby_version_at_least(vm->layout.version, 3, 3);
}
