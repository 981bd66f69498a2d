/* pprof in Zstandard, as Datadog's profiler writes it. */
#include <zstd.h>

#include "import/pprof.h"
#include "import/readers.h"

#define MAGIC "\x28\xb5\x2f\xfd"

static void context_free(ZSTD_DCtx **context)
{
    ZSTD_freeDCtx(*context);
}

static bool decompress(struct input *input, byte_buffer *whole, struct error *err)
{
    CLEANUP(context_free) ZSTD_DCtx *context = ZSTD_createDCtx();
    if (!context)
        out_of_memory();
    for (size_t wanted = 1;;) {
        size_t size = input_fill(input, 1);
        if (!size && !wanted)
            return true;
        vec_reserve(whole, whole->count + ZSTD_DStreamOutSize());
        ZSTD_inBuffer from = {input_data(input), size, 0};
        ZSTD_outBuffer to = {whole->items + whole->count, ZSTD_DStreamOutSize(), 0};
        wanted = ZSTD_decompressStream(context, &to, &from);
        if (ZSTD_isError(wanted) || (!size && !to.pos && wanted))
            return fail(err, "its zstd data is damaged or cut off");
        input_skip(input, from.pos);
        whole->count += to.pos;
        if (whole->count > PPROF_MAX_SIZE ||
            whole->count > INPUT_FREE_EXPANSION + INPUT_MAX_RATIO * input->disk_bytes)
            return fail(err, "it expands past the limit of %d times, or of %u MiB for pprof",
                        INPUT_MAX_RATIO, PPROF_MAX_SIZE >> 20);
    }
}

bool looks_like_zstd(const uint8_t *bytes, size_t size)
{
    return size >= strlen(MAGIC) && memcmp(bytes, MAGIC, strlen(MAGIC)) == 0;
}

bool read_zstd_pprof(struct input *input, struct profile *profile, struct error *err)
{
    CLEANUP(buffer_deinit) byte_buffer whole = {0};
    if (!decompress(input, &whole, err))
        return false;
    if (!looks_like_pprof(whole.items, whole.count))
        return fail(err, "rbpf takes zstd only around pprof. Decompress it with 'zstd -d'");
    return read_pprof_bytes(whole.items, whole.count, profile, err);
}
