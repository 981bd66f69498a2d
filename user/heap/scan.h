/* One reading of a heap. Counting its objects is the first pass, and finding holders the second. */
#pragma once

#include "heap/kinds.h"
#include "heap/page_cache.h"
#include "heap/slots.h"
#include "ruby/object_reader.h"

struct scan {
    struct census *census;
    const struct ruby *live;
    struct ruby ruby; /* the same, through the cache */
    struct page_cache *cache;
    struct object_reader reader;
    struct kinds kinds;
    struct slots slots;
};

/* Whatever it returns, call scan_deinit(). The scan must not move. */
bool scan_init(struct scan *scan, struct census *census, const struct ruby *ruby,
               struct error *err);
void scan_deinit(struct scan *scan);

/* Reads every page, and leaves each object's kind and age in the state of its slot. */
bool scan_count(struct scan *scan, struct error *err);

static inline bool scan_is_old(const struct scan *scan, const struct ruby_object *object)
{
    uint32_t flags = scan->ruby.vm->walker.old_flags;
    return (object->words[0] & flags) == flags;
}
