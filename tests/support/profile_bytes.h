/* What the unit tests and the fuzzers of profile files share. */
#pragma once

#include <zlib.h>

#include "base/buffer.h"
#include "store/format.h"

#define ZLIB_HEADER 2
#define ZLIB_TRAILER 4

static const char *const all_formats[] = {"text",       "html",    "svg",  "pprof", "collapsed",
                                          "speedscope", "firefox", "json", "rbpf"};

/* A whole file with right checksums, whatever the chunk's content. */
static inline byte_buffer file_of_one_chunk(const uint8_t *content, size_t size)
{
    uLongf packed_size = compressBound(size);
    AUTO_FREE uint8_t *packed = xmalloc(packed_size);
    if (compress2(packed, &packed_size, content, size, Z_NO_COMPRESSION) != Z_OK)
        abort();
    struct chunk_header header = {CHUNK_DATA, packed_size - ZLIB_HEADER - ZLIB_TRAILER, size, 0, 0};
    header.stored_crc = crc32(0, packed + ZLIB_HEADER, header.stored_size);
    header.header_crc = crc32(0, (const Bytef *)&header, offsetof(struct chunk_header, header_crc));

    const uint32_t version = STORE_VERSION;
    byte_buffer file = {0};
    buffer_bytes(&file, STORE_MAGIC, STORE_MAGIC_SIZE);
    buffer_bytes(&file, &version, sizeof(version));
    buffer_bytes(&file, &header, sizeof(header));
    buffer_bytes(&file, packed + ZLIB_HEADER, header.stored_size);
    return file;
}
