/* Tables that keep one copy of each value and name it by a small id. Id 0 stands for "none". */
#pragma once

#include <stdint.h>

#include "base/map.h"
#include "base/vec.h"

/* Longer strings are cut to this many bytes, which end in the marker. */
#define STRING_MAX_SIZE 65536
#define MARKER_TRUNCATED "[truncated]"

struct strings {
    VEC(char *) texts;
    struct map index;
    size_t bytes;
};

void strings_init(struct strings *strings);
void strings_deinit(struct strings *strings);

/* Takes any bytes. A NUL among them is kept as the four characters \x00. */
uint32_t strings_intern(struct strings *strings, const void *bytes, size_t size);

/* Whether strings_intern() would cut these bytes. */
bool string_is_too_long(const void *bytes, size_t size);

/* A copy of at most `limit` bytes. If the text is longer, the copy ends in the marker. */
char *string_within(const char *text, size_t limit);

/*
 * Looks for `record` in the array `records`, of which `index` knows, comparing bytes. Returns its
 * id, or else enters it in `index` as `next_id` and returns that, for the caller to append it.
 */
uint32_t intern_record(struct map *index, const void *records, const void *record, size_t size,
                       uint32_t next_id);

/* The id of `*record` in the VEC `vec`, whose item 0 is reserved. Its type must have no padding. */
#define vec_intern(vec, index, record)                                                             \
    ({                                                                                             \
        uint32_t interned =                                                                        \
            intern_record(index, (vec)->items, record, sizeof(*(record)), (uint32_t)(vec)->count); \
        if (interned == (vec)->count)                                                              \
            vec_push(vec, *(record));                                                              \
        interned;                                                                                  \
    })
