#include "sampler/unwind_maps.h"

#include <bpf/bpf.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "unwind.h"

#define EXTENSION_WORDS (2U << 20)

/* Mapping an array for good would make all of it count towards our resident size. */
static bool write_array(int map, uint32_t first, const uint64_t *words, uint32_t count)
{
    if (!count)
        return true;
    size_t offset = first * sizeof(*words), size = count * sizeof(*words);
    size_t skipped = offset % (size_t)getpagesize();
    char *pages = mmap(NULL, skipped + size, PROT_READ | PROT_WRITE, MAP_SHARED, map,
                       (off_t)(offset - skipped));
    if (pages == MAP_FAILED)
        return false;
    memcpy(pages + skipped, words, size);
    munmap(pages, skipped + size);
    return true;
}

static bool extend(struct unwind_maps *maps)
{
    if (maps->extension >= 0)
        return true;
    LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE | BPF_F_INNER_MAP);
    int map = bpf_map_create(BPF_MAP_TYPE_ARRAY, "pool_extension", sizeof(uint32_t),
                             sizeof(uint64_t), EXTENSION_WORDS, &options);
    if (map < 0 || bpf_map_update_elem(maps->holder, &(uint32_t){0}, &map, BPF_ANY)) {
        cleanup_close(&map);
        return false;
    }
    maps->extension = map;
    return true;
}

static bool write_pool(void *context, uint32_t first, const uint64_t *words, uint32_t count)
{
    struct unwind_maps *maps = context;
    if (first + count <= UNWIND_POOL_WORDS)
        return write_array(maps->first, first, words, count);
    uint32_t head = first < UNWIND_POOL_WORDS ? UNWIND_POOL_WORDS - first : 0;
    return extend(maps) && write_array(maps->first, first, words, head) &&
           write_array(maps->extension, first + head - UNWIND_POOL_WORDS, words + head,
                       count - head);
}

struct pool_storage unwind_maps_storage(struct unwind_maps *maps)
{
    uint32_t words = UNWIND_POOL_WORDS + (maps->holder >= 0 ? EXTENSION_WORDS : 0);
    return (struct pool_storage){words, write_pool, maps};
}
