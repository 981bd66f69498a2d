/*
 * rbpf's own file. No mutation would get past its checksums, so an input that is not a whole file
 * is taken for the contents of a chunk, and wrapped.
 */
#include "../support/profile_bytes.h"
#include "fuzz.h"

static void fuzz_chunk(const uint8_t *data, size_t size)
{
    CLEANUP(buffer_deinit) byte_buffer file = file_of_one_chunk(data, size);
    fuzz_profile(file.items, file.count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size >= STORE_MAGIC_SIZE && memcmp(data, STORE_MAGIC, STORE_MAGIC_SIZE) == 0)
        fuzz_profile(data, size);
    else
        fuzz_chunk(data, size);
    return 0;
}
