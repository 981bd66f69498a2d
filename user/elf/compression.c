#include "elf/compression.h"

#include "base/alloc.h"

#include <lzma.h>
#include <stdbool.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

/* What a sound section cannot exceed, so that no memory is taken for one that only claims more. */
#define MAX_DEFLATE_RATIO 1032
#define MAX_ZSTD_RATIO 32768

/* `xz -9` has a dictionary of 64 MiB. */
#define MAX_XZ_MEMORY (80 << 20)
#define FIRST_XZ_OUTPUT 65536

void *decompress_section(const void *bytes, size_t *size, size_t limit)
{
    Elf64_Chdr header;
    if (*size < sizeof(header))
        return NULL;
    memcpy(&header, bytes, sizeof(header));
    const uint8_t *packed = (const uint8_t *)bytes + sizeof(header);
    size_t packed_size = *size - sizeof(header);
    bool is_zstd = header.ch_type == ELFCOMPRESS_ZSTD;
    if ((!is_zstd && header.ch_type != ELFCOMPRESS_ZLIB) || header.ch_size > limit ||
        header.ch_size / (is_zstd ? MAX_ZSTD_RATIO : MAX_DEFLATE_RATIO) > packed_size)
        return NULL;

    AUTO_FREE uint8_t *full = xcalloc(header.ch_size + 1, 1);
    uLongf full_size = header.ch_size;
    if (is_zstd)
        full_size =
            ZSTD_decompress(full, full_size, packed, packed_size); /* or a huge error code */
    else if (uncompress(full, &full_size, packed, packed_size) != Z_OK)
        return NULL;
    if (full_size != header.ch_size)
        return NULL;
    *size = full_size;
    return STEAL(full);
}

void *decompress_xz(const void *bytes, size_t *size, size_t limit)
{
    CLEANUP(lzma_end) lzma_stream stream = {.next_in = bytes, .avail_in = *size};
    AUTO_FREE uint8_t *full = NULL;
    lzma_ret status = lzma_stream_decoder(&stream, MAX_XZ_MEMORY, 0);
    /* Once it can go no further, for want of input or of room, it gives an error. */
    while (status == LZMA_OK) {
        if (!stream.avail_out && stream.total_out < limit) {
            size_t room = stream.total_out + FIRST_XZ_OUTPUT;
            stream.avail_out = room < limit - stream.total_out ? room : limit - stream.total_out;
            full = xreallocarray(full, stream.total_out + stream.avail_out, 1);
            stream.next_out = full + stream.total_out;
        }
        status = lzma_code(&stream, LZMA_FINISH);
    }
    if (status != LZMA_STREAM_END)
        return NULL;
    *size = stream.total_out;
    return STEAL(full);
}
