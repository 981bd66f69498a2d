#include "ruby/gc_counts.h"

#include "base/memory_cache.h"
#include "ruby/private.h"

/* How far into objspace its heaps are sought, and how large each may be. */
#define SEARCH_WORDS 256
#define MAX_HEAP_WORDS 48

/* A VM allocates thousands of objects as it starts, and no count gets as high as a pointer. */
#define MIN_ALLOCATED 1000
#define MAX_ALLOCATED (1ULL << 46)

static bool heaps_begin_at(const uint64_t *words, size_t first, size_t stride)
{
    for (size_t i = 0; i < GC_HEAPS; i++)
        if (first + i * stride >= SEARCH_WORDS ||
            (uint16_t)words[first + i * stride] != GC_SMALLEST_SLOT << i)
            return false;
    return true;
}

struct allocation_counters ruby_find_allocation_counters(const struct ruby *ruby)
{
    struct ruby_version version = ruby->vm->layout.version;
    uint64_t start = ruby->vm->walker.gc.flags & ~7ULL, words[SEARCH_WORDS];
    if (start && !ruby_version_at_least(version, 3, 3))
        return (struct allocation_counters){start + GC_ALLOCATED_AFTER_FLAGS, 1, 0};
    if (!start || !memory_read(ruby->memory, start, words, sizeof(words)))
        return (struct allocation_counters){0};
    for (size_t first = 0; first < SEARCH_WORDS; first++)
        for (size_t stride = 1; stride <= MAX_HEAP_WORDS; stride++)
            if (heaps_begin_at(words, first, stride))
                return (struct allocation_counters){start + first * sizeof(*words) +
                                                        gc_allocated_in_heap(version),
                                                    GC_HEAPS, (uint32_t)(stride * sizeof(*words))};
    return (struct allocation_counters){0};
}

bool ruby_read_gc_counts(const struct ruby *ruby, const struct allocation_counters *counters,
                         struct gc_counts *counts)
{
    struct memory_cache cache;
    memory_cache_init(&cache, ruby->memory);
    const struct vm_gc *gc = &ruby->vm->walker.gc;
    uint64_t runs[2], total, allocated = 0;
    if (!gc->flags || !memory_read(&cache.memory, gc->counts, runs, sizeof(runs)) ||
        !memory_read(&cache.memory, gc->counts + gc->total, &total, sizeof(total)))
        return false;
    for (uint64_t i = 0; i < counters->count; i++)
        allocated += memory_word(&cache.memory, counters->first + i * counters->stride);
    *counts = (struct gc_counts){
        .minor_runs = runs[0],
        .major_runs = runs[1],
        .allocated = allocated >= MIN_ALLOCATED && allocated < MAX_ALLOCATED ? allocated : 0,
    };
    return runs[0] + runs[1] == total && total < MAX_ALLOCATED;
}
