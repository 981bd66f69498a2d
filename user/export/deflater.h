/* Compresses a stream of bytes, handing on each block as it is ready. */
#pragma once

#include <zlib.h>

#include "base/buffer.h"

typedef void deflater_sink(void *context, const uint8_t *bytes, size_t size);

/* The sink whose context is a byte_buffer. */
static inline void deflater_to_buffer(void *buffer, const uint8_t *bytes, size_t size)
{
    buffer_bytes(buffer, bytes, size);
}

struct deflater {
    byte_buffer input; /* append to this, and call deflater_drain() now and then */
    z_stream stream;
    deflater_sink *sink;
    void *context;
};

/* Writes the gzip format. It must not be moved afterwards. */
void deflater_init(struct deflater *deflater, deflater_sink *sink, void *context);
void deflater_drain(struct deflater *deflater);

/* Ends the stream and frees everything. */
void deflater_finish(struct deflater *deflater);
