#include "ruby/ractor_gc.h"

#include "ruby/objects.h"
#include "ruby/private.h"

#define WORD sizeof(uint64_t)
#define MAX_HEAPS 64

/* So that one load takes in the counts, and the reason before them. */
#define MAX_REASON_DISTANCE 256
#define MAX_COUNTS_SIZE 512

static bool has_members(const struct layout *layout)
{
    for (size_t id = MEMBER_RACTOR_OBJSPACE; id <= MEMBER_GC_HEAP_FREED; id++)
        if (!layout_has(layout, id))
            return false;
    return layout_offset(layout, MEMBER_RACTOR_OBJSPACE);
}

/* It wraps around for a member that comes first. */
static uint32_t distance(const struct layout *layout, enum member_id from, enum member_id to)
{
    return layout_offset(layout, to) - layout_offset(layout, from);
}

/* The flags are read as 32 bits, of which the mode is the lowest. */
static bool place_flag(const struct layout *layout, enum member_id id, uint8_t *bit)
{
    const struct member *flag = &layout->members[id];
    uint32_t bytes = distance(layout, MEMBER_GC_MODE, id);
    *bit = (uint8_t)(8 * bytes + flag->bit);
    return bytes < sizeof(uint32_t) && flag->bits == 1;
}

static bool place_flags(const struct layout *layout, struct vm_gc *gc)
{
    const struct member *mode = &layout->members[MEMBER_GC_MODE];
    gc->flags_offset = (uint16_t)mode->offset;
    gc->compacting_flag = 1 << GC_COMPACTING_BIT;
    return !mode->bit && (1ULL << mode->bits) - 1 == GC_MODE_MASK &&
           place_flag(layout, MEMBER_GC_RUNNING, &gc->running_bit) &&
           place_flag(layout, MEMBER_GC_COMPACTING, &gc->compacting_bit) &&
           place_flag(layout, MEMBER_GC_GLOBAL, &gc->global_bit);
}

static bool place_counts(const struct layout *layout, struct vm_gc *gc)
{
    uint32_t reason = distance(layout, MEMBER_GC_REASON, MEMBER_GC_MINOR_COUNT);
    uint32_t marking = distance(layout, MEMBER_GC_MINOR_COUNT, MEMBER_GC_MARKING_TIME);
    uint32_t sweeping = distance(layout, MEMBER_GC_MINOR_COUNT, MEMBER_GC_SWEEPING_TIME);
    gc->total = distance(layout, MEMBER_GC_MINOR_COUNT, MEMBER_GC_COUNT);
    gc->reason_further = (uint8_t)(reason - GC_REASON_BEFORE_COUNTS);
    gc->times[0] = (uint16_t)marking;
    gc->times[1] = (uint16_t)sweeping;
    return distance(layout, MEMBER_GC_MINOR_COUNT, MEMBER_GC_MAJOR_COUNT) == GC_MAJOR_RUNS &&
           distance(layout, MEMBER_GC_MINOR_COUNT, MEMBER_GC_COMPACT_COUNT) == GC_COMPACTIONS &&
           reason >= GC_REASON_BEFORE_COUNTS && reason <= MAX_REASON_DISTANCE &&
           GC_COMPACTIONS < gc->total && gc->total < marking && marking < sweeping &&
           sweeping < MAX_COUNTS_SIZE;
}

/* Their slots grow from one to the next. Another collector than the default fails here. */
static bool place_heaps(const struct ruby *ruby, uint64_t objspace, struct vm_gc *gc)
{
    const struct layout *layout = &ruby->vm->layout;
    uint64_t heaps = objspace + layout_offset(layout, MEMBER_GC_HEAPS), before = 0;
    uint32_t stride = layout_size(layout, MEMBER_GC_HEAP);
    uint32_t count = stride ? layout_size(layout, MEMBER_GC_HEAPS) / stride : 0;
    if (count < GC_POOLS || count > MAX_HEAPS)
        return false;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t size = ruby_member(ruby, heaps + i * stride, MEMBER_GC_HEAP_SLOT_SIZE);
        if (size <= before || size % WORD)
            return false;
        before = size;
    }
    gc->allocated = heaps + layout_offset(layout, MEMBER_GC_HEAP_ALLOCATED);
    gc->allocated_count = (uint16_t)count;
    gc->allocated_stride = (uint16_t)stride;
    return distance(layout, MEMBER_GC_HEAP_ALLOCATED, MEMBER_GC_HEAP_FREED) == GC_FREED_AFTER;
}

void ruby_locate_ractor_gc(struct ruby_vm *vm, const struct memory *memory, uint64_t only_ractor)
{
    const struct layout *layout = &vm->layout;
    const struct ruby ruby = {vm, memory};
    uint64_t thread = memory_word(memory, vm->walker.main_thread);
    uint64_t ractor = ruby_member(&ruby, thread, MEMBER_THREAD_RACTOR);
    uint64_t objspace = ruby_member(&ruby, ractor, MEMBER_RACTOR_OBJSPACE);
    struct vm_gc gc = {
        .flags = objspace + layout_offset(layout, MEMBER_GC_MODE),
        .counts = objspace + layout_offset(layout, MEMBER_GC_MINOR_COUNT),
        .only_ractor = only_ractor,
        .objspace = (uint16_t)layout_offset(layout, MEMBER_RACTOR_OBJSPACE),
    };
    if (has_members(layout) && place_flags(layout, &gc) && place_counts(layout, &gc) &&
        place_heaps(&ruby, objspace, &gc))
        vm->walker.gc = gc;
}
