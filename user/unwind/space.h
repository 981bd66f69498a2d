/* A process's executable mappings as the walker reads them; include/unwind.h has the form. */
#pragma once

#include "unwind/pool.h"
#include "unwind/table.h"

struct space_region {
    uint64_t start;
    uint64_t end;
    uint64_t bias;
    struct pool_range rows;
    bool is_vm;
};

/*
 * Fills the empty `words` from regions that are in order, and returns the space's id. `files` is a
 * hash of which files they are: another file's table may come to lie at the same place in the pool.
 */
uint32_t space_encode(unwind_words *words, const struct space_region *regions, size_t count,
                      uint64_t files);
