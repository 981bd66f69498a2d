/* Compressed sections and xz streams: sound, cut short, and larger than is allowed. */
#include "base/alloc.h"
#include "elf/compression.h"
#include "random.h"

#include <criterion/criterion.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#define MAX_PLAIN 200000
#define ROOM (2UL * MAX_PLAIN)
#define XZ 0 /* beside ELFCOMPRESS_ZLIB and ELFCOMPRESS_ZSTD */

static const uint32_t forms[] = {XZ, ELFCOMPRESS_ZLIB, ELFCOMPRESS_ZSTD};

/* lld writes a frame of zstd for each part of a section. */
static size_t pack(uint32_t form, const uint8_t *plain, size_t size, uint8_t packed[ROOM])
{
    size_t end = 0;
    if (form == XZ) {
        cr_assert_eq(
            lzma_easy_buffer_encode(0, LZMA_CHECK_CRC64, NULL, plain, size, packed, &end, ROOM),
            LZMA_OK);
        return end;
    }
    end = sizeof(Elf64_Chdr);
    memcpy(packed, &(Elf64_Chdr){.ch_type = form, .ch_size = size, .ch_addralign = 1}, end);
    uLongf room = ROOM - end;
    if (form == ELFCOMPRESS_ZLIB) {
        cr_assert_eq(compress2(packed + end, &room, plain, size, 1), Z_OK);
        return end + room;
    }
    end += ZSTD_compress(packed + end, room, plain, size / 2, 1);
    return end + ZSTD_compress(packed + end, ROOM - end, plain + size / 2, size - size / 2, 1);
}

static void *unpack(uint32_t form, const uint8_t *packed, size_t *size, size_t limit)
{
    return (form == XZ ? decompress_xz : decompress_section)(packed, size, limit);
}

static bool is_refused(uint32_t form, const uint8_t *packed, size_t size, size_t limit)
{
    AUTO_FREE void *full = unpack(form, packed, &size, limit);
    return !full;
}

static size_t below(uint64_t *seed, size_t bound)
{
    return (size_t)(random_uniform(seed) * (double)bound);
}

Test(elf_compression, only_a_whole_stream_within_the_limit_comes_back)
{
    static uint8_t plain[MAX_PLAIN], packed[ROOM];
    uint64_t seed = 1;
    for (int round = 0; round < 30; round++) {
        uint32_t form = forms[round % ARRAY_SIZE(forms)];
        size_t plain_size = 1 + below(&seed, round % 2 ? MAX_PLAIN : 100);
        uint64_t letters = 1 + below(&seed, round % 4 ? 256 : 1);
        for (size_t i = 0; i < plain_size; i++)
            plain[i] = (uint8_t)below(&seed, letters);
        size_t packed_size = pack(form, plain, plain_size, packed), size = packed_size;
        AUTO_FREE void *full = unpack(form, packed, &size, plain_size);
        cr_assert(full && size == plain_size && !memcmp(full, plain, size), "round %d", round);
        cr_assert(is_refused(form, packed, packed_size, plain_size - 1), "round %d", round);
        cr_assert(is_refused(form, packed, below(&seed, packed_size), MAX_PLAIN), "round %d",
                  round);
    }
}

Test(elf_compression, a_section_must_have_the_size_that_it_claims)
{
    static uint8_t plain[1000], packed[ROOM];
    const uint64_t claims[] = {sizeof(plain) - 1, sizeof(plain) + 1, 1ULL << 40, UINT64_MAX - 1};
    for (uint32_t form = ELFCOMPRESS_ZLIB; form <= ELFCOMPRESS_ZSTD; form++) {
        size_t size = pack(form, plain, sizeof(plain), packed);
        for (size_t i = 0; i < ARRAY_SIZE(claims); i++) {
            memcpy(packed + offsetof(Elf64_Chdr, ch_size), &claims[i], sizeof(claims[i]));
            cr_assert(is_refused(form, packed, size, SIZE_MAX), "%u, claim %zu", form, i);
        }
    }
}

Test(elf_compression, xz_gets_no_huge_dictionary)
{
    /* The stream's header, then a block's: its size, flags, filter, properties, padding and CRC. */
    const size_t block = LZMA_STREAM_HEADER_SIZE;
    static uint8_t plain[1000], packed[ROOM];
    size_t size = pack(XZ, plain, sizeof(plain), packed);
    size_t checked = lzma_block_header_size_decode(packed[block]) - sizeof(uint32_t);
    uint8_t *filter = memmem(packed + block, checked, (uint8_t[]){LZMA_FILTER_LZMA2, 1}, 2);
    const uint8_t dictionary_64_mib = 28, dictionary_1_gib = 36;
    for (int is_huge = 0; is_huge <= 1; is_huge++) {
        filter[2] = is_huge ? dictionary_1_gib : dictionary_64_mib;
        uint32_t checksum = lzma_crc32(packed + block, checked, 0);
        memcpy(packed + block + checked, &checksum, sizeof(checksum));
        cr_assert_eq(is_refused(XZ, packed, size, MAX_PLAIN), is_huge);
    }
}
