/* A file being read from start to end, through gunzip if it is gzipped. It may be a pipe. */
#pragma once

#include <zlib.h>

#include "base/buffer.h"
#include "base/error.h"

/* A gzipped file may expand to this much, and beyond it to so many times its size. */
#define INPUT_FREE_EXPANSION (32U << 20)
#define INPUT_MAX_RATIO 400

struct input {
    int fd;
    uint64_t disk_bytes; /* read from `fd` so far */
    uint64_t offset;     /* of input_data(), after gunzip */
    bool ended;
    bool failed; /* it ended early, and `error` says why */
    struct error error;

    byte_buffer buffer;
    size_t position;
    bool gzipped;
    bool within_member;
    byte_buffer compressed;
    z_stream inflater;
};

void input_init(struct input *input, int fd);
void input_deinit(struct input *input);

/* How many bytes input_data() now has: at least `wanted`, unless the file ends first. */
size_t input_fill(struct input *input, size_t wanted);

/* Valid until the next input_fill(). */
static inline const uint8_t *input_data(const struct input *input)
{
    return input->buffer.items + input->position;
}

static inline void input_skip(struct input *input, size_t size)
{
    input->position += size;
    input->offset += size;
}
