/* What is known of each slot of a heap. That is four bytes and two bits: the heap is not copied. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "ruby/heap_page.h"

/* A slot's state is these flags and a number: its object's kind, or once it is reached its path. */
#define SLOT_REACHED (1U << 31)
#define SLOT_OLD (1U << 30)
#define SLOT_REFERRED_TO (1U << 29) /* by an object that no root reaches */
#define SLOT_NUMBER (SLOT_REFERRED_TO - 1)

struct slot_page {
    uint64_t start;
    uint32_t slot_size;
    uint32_t count;
    uint32_t *states;
    bool is_pending[2]; /* these two are for the search's even and odd depths */
    uint64_t *pending[2];
};

static inline size_t pending_words(const struct slot_page *page)
{
    return (page->count + 63) / 64;
}

typedef VEC(struct slot_page *) slot_pages;

/* Begin with `format`, and zeroes. */
struct slots {
    struct heap_format format;
    slot_pages pages;
    struct map by_body;
    struct slot_page *last; /* found */
    size_t misses;
};

void slots_deinit(struct slots *slots);

/* Its states are zero. NULL if the page is there already. */
struct slot_page *slots_add_page(struct slots *slots, const struct heap_page *page);

struct slot {
    struct slot_page *page;
    uint32_t index;
};

static inline uint32_t *slot_state(struct slot slot)
{
    return &slot.page->states[slot.index];
}

static inline uint64_t slot_address(struct slot slot)
{
    return slot.page->start + (uint64_t)slot.index * slot.page->slot_size;
}

/* False unless a slot begins there. A page that the heap has gained meanwhile is added. */
bool slots_find(struct slots *slots, const struct ruby *ruby, uint64_t address, struct slot *slot);
