#include "export/deflater.h"

#define BLOCK_SIZE (64U << 10)

/*
 * zlib's fastest level shrinks nothing more than about 260 times, which is within the
 * INPUT_MAX_RATIO that rbpf reads back. Its default level reaches 1,000.
 */
void deflater_init(struct deflater *deflater, deflater_sink *sink, void *context)
{
    const int gzip_window_bits = 16 + MAX_WBITS, memory_level = 8;
    *deflater = (struct deflater){.sink = sink, .context = context};
    if (deflateInit2(&deflater->stream, Z_BEST_SPEED, Z_DEFLATED, gzip_window_bits, memory_level,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        out_of_memory();
}

static void compress_input(struct deflater *deflater, int flush)
{
    uint8_t block[BLOCK_SIZE];
    z_stream *stream = &deflater->stream;
    stream->next_in = deflater->input.items;
    stream->avail_in = (uInt)deflater->input.count;
    do {
        stream->next_out = block;
        stream->avail_out = sizeof(block);
        deflate(stream, flush);
        deflater->sink(deflater->context, block, sizeof(block) - stream->avail_out);
    } while (stream->avail_out == 0);
    deflater->input.count = 0;
}

void deflater_drain(struct deflater *deflater)
{
    if (deflater->input.count >= BLOCK_SIZE)
        compress_input(deflater, Z_NO_FLUSH);
}

void deflater_finish(struct deflater *deflater)
{
    compress_input(deflater, Z_FINISH);
    deflateEnd(&deflater->stream);
    vec_deinit(&deflater->input);
}
