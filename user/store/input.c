#include "store/input.h"

#include <errno.h>

#define BLOCK_SIZE (64U << 10)

static size_t available(const struct input *input)
{
    return input->buffer.count - input->position;
}

static void end_early(struct input *input)
{
    input->ended = input->failed = true;
}

/* Returns false at the end of the file. */
static bool read_block(struct input *input, byte_buffer *to)
{
    vec_reserve(to, to->count + BLOCK_SIZE);
    ssize_t size = TEMP_FAILURE_RETRY(read(input->fd, to->items + to->count, BLOCK_SIZE));
    if (size < 0) {
        input->error = (struct error){.code = errno};
        snprintf(input->error.message, sizeof(input->error.message), "%s", strerror(errno));
        end_early(input);
        return false;
    }
    to->count += (size_t)size;
    input->disk_bytes += (size_t)size;
    input->ended = size == 0;
    return size > 0;
}

static void offer_compressed(struct input *input)
{
    input->inflater.next_in = input->compressed.items;
    input->inflater.avail_in = (uInt)input->compressed.count;
    input->compressed.count = 0;
}

static void inflate_block(struct input *input)
{
    z_stream *inflater = &input->inflater;
    if (!inflater->avail_in) {
        if (!read_block(input, &input->compressed)) {
            if (input->within_member && !input->failed) {
                fail(&input->error, "its gzip data is cut off");
                end_early(input);
            }
            return;
        }
        offer_compressed(input);
    }

    vec_reserve(&input->buffer, input->buffer.count + BLOCK_SIZE);
    inflater->next_out = input->buffer.items + input->buffer.count;
    inflater->avail_out = BLOCK_SIZE;
    int status = inflate(inflater, Z_NO_FLUSH);
    input->buffer.count += BLOCK_SIZE - inflater->avail_out;
    input->within_member = status != Z_STREAM_END;

    uint64_t consumed = input->disk_bytes - inflater->avail_in;
    if (status == Z_STREAM_END) {
        inflateReset(inflater);
    } else if (status != Z_OK) {
        fail(&input->error, "its gzip data is damaged");
        end_early(input);
    }
    if (input->offset + available(input) > INPUT_FREE_EXPANSION + INPUT_MAX_RATIO * consumed) {
        fail(&input->error,
             "it expands more than %d times, which is the limit. If you trust it, "
             "gunzip it first",
             INPUT_MAX_RATIO);
        end_early(input);
    }
}

void input_init(struct input *input, int fd)
{
    *input = (struct input){.fd = fd};
    if (input_fill(input, 2) < 2 || memcmp(input_data(input), "\x1f\x8b", 2) != 0)
        return;
    const int gzip_window_bits = 16 + MAX_WBITS;
    if (inflateInit2(&input->inflater, gzip_window_bits) != Z_OK)
        out_of_memory();
    input->gzipped = true;
    input->compressed = input->buffer;
    input->buffer = (byte_buffer){0};
    vec_reserve(&input->buffer, BLOCK_SIZE);
    offer_compressed(input);
}

void input_deinit(struct input *input)
{
    if (input->gzipped)
        inflateEnd(&input->inflater);
    vec_deinit(&input->buffer);
    vec_deinit(&input->compressed);
}

size_t input_fill(struct input *input, size_t wanted)
{
    if (available(input) < wanted && input->position) {
        memmove(input->buffer.items, input_data(input), available(input));
        input->buffer.count -= input->position;
        input->position = 0;
    }
    while (available(input) < wanted && !input->ended) {
        if (input->gzipped)
            inflate_block(input);
        else
            read_block(input, &input->buffer);
    }
    return available(input);
}
