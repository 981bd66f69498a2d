#include "unwind/space.h"

#include "base/map.h"
#include "unwind.h"

uint32_t space_encode(unwind_words *words, const struct space_region *regions, size_t count,
                      uint64_t files)
{
    size_t total = 1 + count * (1 + UNWIND_REGION_WORDS);
    vec_reserve(words, total);
    words->count = total;
    uint64_t *starts = words->items + 1;
    for (size_t i = 0; i < count; i++) {
        const struct space_region *region = &regions[i];
        uint64_t size = region->end - region->start;
        uint64_t address = region->start - region->bias;
        bool is_covered = size <= UNWIND_MAX_ADDRESS && address <= UNWIND_MAX_ADDRESS - size;
        struct unwind_region details = {
            .size = size < UINT32_MAX ? (uint32_t)size : UINT32_MAX,
            .address = (uint32_t)address,
            .first_row = region->rows.first,
            .row_count = is_covered ? region->rows.count : 0,
            .is_vm = region->is_vm,
        };
        starts[i] = region->start;
        memcpy(starts + count + i * UNWIND_REGION_WORDS, &details, sizeof(details));
    }
    uint32_t id = (uint32_t)(hash_bytes(files, starts, (total - 1) * sizeof(*starts)) >> 32) | 1;
    words->items[0] = unwind_space_header(id, (uint32_t)count);
    return id;
}
