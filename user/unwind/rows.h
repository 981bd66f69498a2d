/* A table that is being written, in the order of its addresses. */
#pragma once

#include "base/vec.h"

#include <stdint.h>

typedef VEC(uint64_t) unwind_words;

/* Appends a row unless it says nothing new. It takes the place of one at the same address. */
static inline void rows_append(unwind_words *rows, uint64_t row)
{
    if (rows->count && rows->items[rows->count - 1] >> 32 == row >> 32)
        rows->count--;
    if (!rows->count || (uint32_t)rows->items[rows->count - 1] != (uint32_t)row)
        vec_push(rows, row);
}
