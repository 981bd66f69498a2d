/* Reads the BPF ring buffer. Unlike libbpf's reader, it ends at a limit that is set beforehand. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "records.h"

/* All zeroes is a closed one. */
struct ring {
    size_t size;
    uint64_t *consumed;
    const uint64_t *produced; /* the records follow, a page later, twice over so that none wraps */
    uint64_t position;
    uint64_t limit;
};

bool ring_open(struct ring *ring, int map, size_t size, struct error *err);
void ring_close(struct ring *ring);

/* Takes in what has been produced so far. Later records wait, so that reading always ends. */
void ring_begin(struct ring *ring);

/*
 * The next record, or NULL at the limit. It stays the next one until ring_advance(). If another CPU
 * is still writing it, this waits: whole records may lie behind it.
 */
const struct record_header *ring_peek(struct ring *ring, size_t *size);
void ring_advance(struct ring *ring, size_t size);
