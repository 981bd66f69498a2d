/*
 * rbpf's own file. No mutation would get past its checksums, so an input that is not a whole file
 * is taken for the contents of a chunk, and wrapped.
 */
#include "base/buffer.h"
#include "fuzz.h"
#include "store/format.h"

#include <zlib.h>

#define ZLIB_HEADER 2
#define ZLIB_TRAILER 4

static void fuzz_chunk(const uint8_t *data, size_t size)
{
    uLongf packed_size = compressBound(size);
    AUTO_FREE uint8_t *packed = xmalloc(packed_size);
    if (compress2(packed, &packed_size, data, size, Z_NO_COMPRESSION) != Z_OK)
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
    fuzz_profile(file.items, file.count);
    vec_deinit(&file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size >= STORE_MAGIC_SIZE && memcmp(data, STORE_MAGIC, STORE_MAGIC_SIZE) == 0)
        fuzz_profile(data, size);
    else
        fuzz_chunk(data, size);
    return 0;
}
