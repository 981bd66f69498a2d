/* Which fiber-local variables a sample carries, and their values as the walker copies them. */
#pragma once

#include <linux/types.h>

#include "hash.h"

/* Both sizes are powers of two, and one more than the longest text. */
#define MAX_LABELS 8
#define LABEL_KEY_SIZE 64
#define LABEL_VALUE_SIZE 128

struct label_keys {
    __u64 hashes[MAX_LABELS];
    __u32 count;
    __u32 required; /* one more than the index of the key of --when, or zero */
};

enum label_kind {
    LABEL_UNSET, /* nil or false */
    LABEL_TEXT,
    LABEL_CUT_TEXT,
    LABEL_INTEGER,
    LABEL_TRUE,
    LABEL_OTHER,
};

struct label_value {
    __u32 kind; /* enum label_kind */
    __u32 length;
    union {
        __s64 integer;
        char text[LABEL_VALUE_SIZE];
    };
};

/* `name` is padded with zeroes. */
static inline __attribute__((always_inline)) __u64
label_key_hash(const __u64 name[LABEL_KEY_SIZE / 8])
{
    __u64 hash = 1;
    for (int i = 0; i < LABEL_KEY_SIZE / 8; i++)
        hash = hash_mix(hash, name[i]);
    return hash;
}
