/* Bytes being put together: the counterpart of reader.h. All zeroes is an empty buffer. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/vec.h"

typedef VEC(uint8_t) byte_buffer;

static inline void buffer_deinit(byte_buffer *buffer)
{
    vec_deinit(buffer);
}

static inline void buffer_bytes(byte_buffer *buffer, const void *bytes, size_t size)
{
    vec_reserve(buffer, buffer->count + size);
    if (size)
        memcpy(buffer->items + buffer->count, bytes, size);
    buffer->count += size;
}

/* Unsigned LEB128, which is also protobuf's varint. */
static inline void buffer_varint(byte_buffer *buffer, uint64_t value)
{
    vec_reserve(buffer, buffer->count + 10);
    uint8_t *end = buffer->items + buffer->count;
    for (; value >= 0x80; value >>= 7)
        *end++ = (uint8_t)(value | 0x80);
    *end++ = (uint8_t)value;
    buffer->count = (size_t)(end - buffer->items);
}

/* The bytes, after their number as a varint. */
static inline void buffer_sized(byte_buffer *buffer, const void *bytes, size_t size)
{
    buffer_varint(buffer, size);
    buffer_bytes(buffer, bytes, size);
}
