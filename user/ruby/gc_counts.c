#include "ruby/gc_counts.h"

#include "base/memory_cache.h"
#include "ruby/private.h"
#include "walk/ruby_allocator.h"

/* How far into objspace its heaps are sought, and how large each may be. */
#define SEARCH_WORDS 256
#define MAX_HEAP_WORDS 48

/* A VM allocates thousands of objects as it starts. */
#define MIN_ALLOCATED 1000

static bool heaps_begin_at(const uint64_t *words, size_t first, size_t stride)
{
    for (size_t i = 0; i < GC_POOLS; i++)
        if (first + i * stride >= SEARCH_WORDS ||
            (uint16_t)words[first + i * stride] != GC_SMALLEST_SLOT << i)
            return false;
    return true;
}

static void locate_in_heaps(struct ruby_vm *vm, const struct memory *memory)
{
    struct vm_gc *gc = &vm->walker.gc;
    uint64_t start = gc->flags & ~7ULL, words[SEARCH_WORDS];
    memory_read(memory, start, words, sizeof(words));
    for (size_t first = 0; first < SEARCH_WORDS; first++) {
        for (size_t stride = 1; stride <= MAX_HEAP_WORDS; stride++) {
            if (!heaps_begin_at(words, first, stride))
                continue;
            gc->allocated =
                start + first * sizeof(*words) + gc_allocated_in_heap(vm->layout.version);
            gc->allocated_count = GC_POOLS;
            gc->allocated_stride = (uint16_t)(stride * sizeof(*words));
            return;
        }
    }
}

void ruby_locate_gc_counts(struct ruby_vm *vm, const struct memory *memory)
{
    struct vm_gc *gc = &vm->walker.gc;
    struct gc_time_places times = gc_time_places(vm->layout.version);
    gc->times[0] = (uint16_t)(times.first ? gc->total + times.first : 0);
    gc->times[1] = (uint16_t)(times.second ? gc->total + times.second : 0);
    if (ruby_version_at_least(vm->layout.version, 3, 3)) {
        locate_in_heaps(vm, memory);
        return;
    }
    gc->allocated = (gc->flags & ~7ULL) + GC_ALLOCATED_AFTER_FLAGS;
    gc->allocated_count = 1;
}

bool ruby_read_gc(const struct ruby *ruby, struct gc_reading *reading)
{
    struct ruby_reader reader;
    reader.vm.gc = ruby->vm->walker.gc;
    walk_bind(ruby->memory);
    /* The flags are read apart. With those from before it, a run that begins would seem over. */
    return ruby_read_gc_runs(&reader, reading) && ruby_gc_flags(&reader.vm) == reading->flags;
}

uint64_t allocated_total(const struct allocated *allocated)
{
    uint64_t total = 0;
    for (size_t pool = 0; pool < GC_POOLS; pool++)
        total += allocated->by_pool[pool];
    return total;
}

static bool count_allocated(const struct ruby_vm *vm, const struct memory *memory,
                            const struct allocator *allocator, struct allocated *allocated)
{
    walk_bind(memory);
    bool is_read = ruby_read_allocated(&vm->walker.gc, allocator, allocated);
    walk_bind(NULL);
    /* Ruby 4.1 has more heaps than there are pools here, and only their sum is used. */
    const struct vm_gc *gc = &vm->walker.gc;
    for (uint64_t heap = GC_POOLS; heap < gc->allocated_count; heap++) {
        uint64_t count;
        is_read &= memory_read(memory, gc->allocated + heap * gc->allocated_stride, &count,
                               sizeof(count)) &&
                   count < GC_MAX_COUNT;
        allocated->by_pool[GC_POOLS - 1] += count;
    }
    return is_read && allocated_total(allocated) >= MIN_ALLOCATED;
}

bool ruby_count_allocated(const struct ruby *ruby, const struct allocator *allocator,
                          struct allocated *allocated)
{
    struct memory_cache cache;
    memory_cache_init(&cache, ruby->memory);
    return count_allocated(ruby->vm, &cache.memory, allocator, allocated);
}

uint64_t ruby_count_live_objects(const struct ruby *ruby)
{
    struct memory_cache cache;
    memory_cache_init(&cache, ruby->memory);
    struct allocated allocated;
    if (!count_allocated(ruby->vm, &cache.memory, &(struct allocator){0}, &allocated))
        return 0;
    const struct vm_gc *gc = &ruby->vm->walker.gc;
    uint64_t before = gc->allocated_stride ? gc->allocated : gc->counts + gc->total, freed = 0;
    for (uint64_t pool = 0; pool < gc->allocated_count; pool++)
        freed += memory_word(&cache.memory, before + GC_FREED_AFTER + pool * gc->allocated_stride);
    return freed < allocated_total(&allocated) ? allocated_total(&allocated) - freed : 0;
}
