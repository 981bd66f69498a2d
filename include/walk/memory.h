/* An address space that can be read: a live process, or bytes that a test made up. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct memory {
    bool (*read)(void *context, uint64_t address, void *into, size_t size);
    void *context;
};

/* Reads all of the bytes, or zeroes `into` and returns false. */
static inline bool memory_read(const struct memory *memory, uint64_t address, void *into,
                               size_t size)
{
    if (memory->read(memory->context, address, into, size))
        return true;
    memset(into, 0, size);
    return false;
}

/* The word at an address, or zero. */
static inline uint64_t memory_word(const struct memory *memory, uint64_t address)
{
    uint64_t word;
    memory_read(memory, address, &word, sizeof(word));
    return word;
}
