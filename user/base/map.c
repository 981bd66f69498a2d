#include "base/map.h"

#include <string.h>

#include "base/alloc.h"
#include "hash.h"

static size_t home_of(const struct map *map, uint64_t key)
{
    return (hash_mix(0, key) >> 16) & (map->capacity - 1);
}

/* The key's slot, or the free one where it belongs. */
static struct map_slot *find(const struct map *map, uint64_t key)
{
    size_t index = home_of(map, key);
    while (map->slots[index].number && map->slots[index].key != key)
        index = (index + 1) & (map->capacity - 1);
    return &map->slots[index];
}

static void grow(struct map *map)
{
    struct map bigger = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 16};
    bigger.slots = xcalloc(bigger.capacity, sizeof(*bigger.slots));
    map_for_each (slot, map)
        *find(&bigger, slot->key) = *slot;
    free(map->slots);
    *map = bigger;
}

static struct map_slot *claim(struct map *map, uint64_t key)
{
    if (4 * (map->count + 1) > 3 * map->capacity)
        grow(map);
    struct map_slot *slot = find(map, key);
    map->count += !slot->number;
    slot->key = key;
    return slot;
}

uint64_t map_get_number(const struct map *map, uint64_t key)
{
    return map->count ? find(map, key)->number : 0;
}

void *map_get(const struct map *map, uint64_t key)
{
    return map->count ? find(map, key)->pointer : NULL;
}

void map_prefetch(const struct map *map, uint64_t key)
{
    if (map->count)
        __builtin_prefetch(&map->slots[home_of(map, key)]);
}

void map_put_number(struct map *map, uint64_t key, uint64_t number)
{
    claim(map, key)->number = number;
}

void map_put(struct map *map, uint64_t key, void *pointer)
{
    claim(map, key)->pointer = pointer;
}

void *map_remove(struct map *map, uint64_t key)
{
    struct map_slot *found = map->count ? find(map, key) : NULL;
    if (!found || !found->number)
        return NULL;
    void *removed = found->pointer;
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(found - map->slots);
    /* Pull back each later entry whose way from its home leads through the hole. */
    for (size_t next = (hole + 1) & mask; map->slots[next].number; next = (next + 1) & mask) {
        if (((next - home_of(map, map->slots[next].key)) & mask) >= ((next - hole) & mask)) {
            map->slots[hole] = map->slots[next];
            hole = next;
        }
    }
    map->slots[hole].number = 0;
    map->count--;
    return removed;
}

void map_deinit(struct map *map)
{
    free(map->slots);
    *map = (struct map){0};
}

void map_deinit_and_free(struct map *map)
{
    map_for_each (slot, map)
        free(slot->pointer);
    map_deinit(map);
}

struct map_slot *map_next(const struct map *map, const struct map_slot *after)
{
    for (size_t index = after ? (size_t)(after - map->slots) + 1 : 0; index < map->capacity;
         index++)
        if (map->slots[index].number)
            return &map->slots[index];
    return NULL;
}

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size)
{
    const unsigned char *next = bytes;
    uint64_t hash = hash_mix(seed, size);
    uint64_t word;
    for (; size >= sizeof(word); next += sizeof(word), size -= sizeof(word)) {
        memcpy(&word, next, sizeof(word));
        hash = hash_mix(hash, word);
    }
    word = 0;
    if (size)
        memcpy(&word, next, size);
    return hash_mix(hash, word);
}
