#include "base/map.h"

#include <criterion/criterion.h>
#include <stdlib.h>

#include "base/memory_cache.h"
#include "hash.h"

#define KEYS 300

Test(map, pairs_of_small_numbers_are_distinct_keys)
{
    struct map map = {0};
    for (uint64_t first = 0; first < KEYS; first++)
        for (uint64_t second = 0; second < KEYS; second++)
            map_put_number(&map, hash_pair(first, second), true);
    cr_assert_eq(map.count, (size_t)KEYS * KEYS);
    map_deinit(&map);
}

Test(map, agrees_with_an_array_through_puts_and_removals)
{
    unsigned short seed[3] = {1, 2, 3};
    struct map map = {0};
    uint64_t expected[KEYS] = {0};
    for (uint64_t step = 1; step < 20000; step++) {
        uint64_t key = (uint64_t)nrand48(seed) % KEYS;
        expected[key] = nrand48(seed) % 2 ? step : 0;
        if (expected[key])
            map_put_number(&map, key << 40, step);
        else
            map_remove(&map, key << 40);
        key = (uint64_t)nrand48(seed) % KEYS;
        cr_assert_eq(map_get_number(&map, key << 40), expected[key]);
    }
    size_t listed = 0, stored = 0;
    map_for_each (slot, &map) {
        cr_assert_eq(slot->number, expected[slot->key >> 40]);
        listed++;
    }
    for (size_t key = 0; key < KEYS; key++)
        stored += expected[key] != 0;
    cr_assert_eq(listed, stored);
    cr_assert_eq(map.count, stored);
    map_deinit(&map);
}

#define READABLE (64UL * MEMORY_CACHE_BLOCK)

static bool read_pattern(void *context, uint64_t address, void *into, size_t size)
{
    ++*(size_t *)context;
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)into)[i] = (uint8_t)((address + i) % 251);
    return address + size <= READABLE;
}

Test(memory_cache, reads_what_its_source_holds_with_fewer_reads)
{
    unsigned short seed[3] = {4, 5, 6};
    size_t source_reads = 0, ignored = 0;
    const struct memory source = {read_pattern, &source_reads}, truth = {read_pattern, &ignored};
    struct memory_cache cache;
    memory_cache_init(&cache, &source);
    for (int round = 0; round < 2000; round++) {
        uint8_t got[2 * MEMORY_CACHE_BLOCK], expected[sizeof(got)];
        uint64_t address = (uint64_t)nrand48(seed) % (READABLE + 4096);
        size_t size = 1 + (size_t)nrand48(seed) % (round % 8 ? 64 : sizeof(got));
        cr_assert_eq(memory_read(&cache.memory, address, got, size),
                     memory_read(&truth, address, expected, size));
        cr_assert_arr_eq(got, expected, size);
    }
    cr_assert_lt(source_reads, 1600);
}
