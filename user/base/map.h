/* A hash map from 64-bit keys to numbers or pointers. All zeroes is an empty one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A value of zero (or NULL) marks a free slot, so it cannot be stored. */
struct map_slot {
    uint64_t key;
    union {
        uint64_t number;
        void *pointer;
    };
};

struct map {
    struct map_slot *slots;
    size_t count;
    size_t capacity;
};

/* Each returns zero when the key is absent. */
uint64_t map_get_number(const struct map *map, uint64_t key);
void *map_get(const struct map *map, uint64_t key);

/* Has the CPU begin to fetch the key's slot. Call it for several keys, and then look them up. */
void map_prefetch(const struct map *map, uint64_t key);

/* Each replaces the key's earlier value. */
void map_put_number(struct map *map, uint64_t key, uint64_t number);
void map_put(struct map *map, uint64_t key, void *pointer);

/* Returns the pointer that was stored, if any. */
void *map_remove(struct map *map, uint64_t key);

/* Each leaves the map empty and usable. The second also calls free() on every value. */
void map_deinit(struct map *map);
void map_deinit_and_free(struct map *map);

/* Declares `slot`, a pointer to each used slot in turn. The map must not change meanwhile. */
#define map_for_each(slot, map) \
    for (struct map_slot * (slot) = map_next(map, NULL); (slot); (slot) = map_next(map, slot))
struct map_slot *map_next(const struct map *map, const struct map_slot *after);

/* A key for a run of bytes. */
uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size);
