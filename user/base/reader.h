/*
 * The one way to read binary input. A read past the end yields zero and sets `failed`, which stays
 * set, so a parser may read a whole record and test once. Numbers are little-endian.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct reader {
    const uint8_t *data;
    size_t size;
    size_t position;
    bool failed;
};

static inline struct reader reader_of(const void *data, size_t size)
{
    return (struct reader){.data = data, .size = size};
}

static inline size_t reader_left(const struct reader *reader)
{
    return reader->failed ? 0 : reader->size - reader->position;
}

/* Steps over `size` bytes and returns them, or NULL. */
static inline const uint8_t *reader_bytes(struct reader *reader, uint64_t size)
{
    if (reader->failed || size > reader_left(reader)) {
        reader->failed = true;
        return NULL;
    }
    reader->position += size;
    return reader->data + reader->position - size;
}

/* Steps over `size` bytes and returns a reader of just those. */
static inline struct reader reader_part(struct reader *reader, uint64_t size)
{
    const uint8_t *bytes = reader_bytes(reader, size);
    return reader->failed ? (struct reader){.failed = true} : reader_of(bytes, size);
}

static inline void reader_seek(struct reader *reader, uint64_t position)
{
    if (position > reader->size)
        reader->failed = true;
    else
        reader->position = position;
}

/* An unsigned number of `size` bytes, at most 8. */
static inline uint64_t reader_uint(struct reader *reader, size_t size)
{
    uint64_t value = 0;
    const uint8_t *bytes = reader_bytes(reader, size);
    if (bytes)
        memcpy(&value, bytes, size);
    return value;
}

/* Unsigned LEB128, which is also protobuf's varint. */
static inline uint64_t reader_varint(struct reader *reader)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = reader_uint(reader, 1);
        value |= (byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return value;
    }
    reader->failed = true;
    return 0;
}
