/* The constants of the profile file. docs/format.md says what they mean; neither may change. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <zlib.h>

#define STORE_MAGIC "\x89RBPF\r\n\x1a"
#define STORE_MAGIC_SIZE 8
#define STORE_VERSION 1
#define STORE_HEADER_SIZE (STORE_MAGIC_SIZE + sizeof(uint32_t))

#define CHUNK_DATA 0x41544144 /* "DATA" */

struct chunk_header {
    uint32_t kind;
    uint32_t stored_size;
    uint32_t size;
    uint32_t stored_crc;
    uint32_t header_crc; /* of the members above: tells a damaged size from a cut-off file */
};

static inline uint32_t chunk_header_crc(const struct chunk_header *header)
{
    return (uint32_t)crc32(0, (const Bytef *)header, offsetof(struct chunk_header, header_crc));
}

enum section_kind {
    SECTION_STATUS = 1,
    SECTION_FACTS,
    SECTION_NOTES,
    SECTION_PROCESSES,
    SECTION_RESTART,
    SECTION_STRINGS,
    SECTION_FRAMES,
    SECTION_LABELS,
    SECTION_CONTEXTS,
    SECTION_STACKS,
    SECTION_SAMPLES,
    SECTION_METRICS,
    SECTION_METRIC_SAMPLES,
    SECTION_TIMING,
    SECTION_PARTS,
    SECTION_WORK,
    SECTION_RUNS,
    SECTION_SAMPLE_RUNS,
    SECTION_MEMORY,
    SECTION_GC_RUNS,
};

/* A part has the first two as well. */
enum status_flag {
    STATUS_UNTIMED = 1 << 0,
    STATUS_UNWEIGHTED = 1 << 1,
    STATUS_EXPORTED = 1 << 2,
};

enum metric_kind {
    METRIC_KIND_SUM,
    METRIC_KIND_LEVEL,
    METRIC_KIND_COUNT,
};

#define STATUS_MAX_REASONS 999

#define CHUNK_MAX_SIZE (16U << 20)
#define CHUNK_MAX_RATIO 64

/* Differences are stored with the sign in the lowest bit, so that small ones are short. */
static inline uint64_t zigzag(uint64_t difference)
{
    return difference << 1 ^ (0 - (difference >> 63));
}

static inline uint64_t unzigzag(uint64_t stored)
{
    return stored >> 1 ^ (0 - (stored & 1));
}
