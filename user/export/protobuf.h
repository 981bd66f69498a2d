/* Writes the fields of a protobuf message. */
#pragma once

#include "base/buffer.h"
#include "import/pprof.h"

/* Zero is left out, as it is the default. A negative number goes as its two's complement. */
static inline void protobuf_number(byte_buffer *to, unsigned field, uint64_t number)
{
    if (!number)
        return;
    buffer_varint(to, field << 3 | WIRE_VARINT);
    buffer_varint(to, number);
}

static inline void protobuf_fixed64(byte_buffer *to, unsigned field, uint64_t number)
{
    buffer_varint(to, field << 3 | WIRE_64_BIT);
    buffer_bytes(to, &number, sizeof(number));
}

static inline void protobuf_bytes(byte_buffer *to, unsigned field, const void *bytes, size_t size)
{
    buffer_varint(to, field << 3 | WIRE_SIZED);
    buffer_sized(to, bytes, size);
}

/* `text` must be valid UTF-8. */
static inline void protobuf_text(byte_buffer *to, unsigned field, const char *text)
{
    protobuf_bytes(to, field, text, strlen(text));
}

/* Writes a message or packed numbers, and empties `inner` for the next. */
static inline void protobuf_nest(byte_buffer *to, unsigned field, byte_buffer *inner)
{
    protobuf_bytes(to, field, inner->items, inner->count);
    inner->count = 0;
}
