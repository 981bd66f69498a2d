#include "ruby/stack_copy.h"

#include "proc/ranges.h"

/* Around the top of the stack as it was a moment before: what is copied twice. */
#define INNER_FRAMES 12UL
#define SPARE_FRAMES 20UL
#define SPARE_VALUE_BYTES 1536UL

/* Any further frames, towards the root, are read where they are. */
#define MAX_COPIED_FRAMES 4096UL
#define MAX_COPIED_VALUE_BYTES (64UL << 20)

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static void overlay(const struct stack_part *part, uint64_t address, uint8_t *into, size_t size)
{
    uint64_t start = larger(address, part->start), end = smaller(address + size, part->end);
    if (start < end)
        memcpy(into + (start - address), stack_part_at(part, start, 0), end - start);
}

static bool read_copy(void *context, uint64_t address, void *into, size_t size)
{
    const struct stack_copy *copy = context;
    if (!stack_part_at(&copy->frames, address, size) &&
        !stack_part_at(&copy->values, address, size) &&
        !memory_read(copy->rest, address, into, size))
        return false;
    overlay(&copy->values, address, into, size);
    overlay(&copy->frames, address, into, size);
    return true;
}

static void place(struct stack_part *part, uint64_t start, uint64_t end)
{
    vec_reserve(&part->bytes, end - start);
    part->start = start;
    part->end = end;
}

static struct range range_of(const struct stack_part *part, uint64_t start, uint64_t end)
{
    return (struct range){start, part->bytes.items + (start - part->start), end - start};
}

bool stack_source_bounds(const struct stack_source *source, const struct memory *memory,
                         struct vm_stack *stack)
{
    struct ruby_reader reader;
    reader.vm = source->ruby.vm->walker;
    walk_bind(memory);
    if (!ruby_load(&reader, source->ec, reader.vm.ec.size))
        return false;
    *stack = ruby_vm_stack(&reader);
    ruby_drop_ended_stack(&reader.vm, source->thread, stack);
    return true;
}

/* Where the values of the inner frames begin and end. Any of those frames may be half written. */
static bool find_inner_values(const struct stack_source *source, const struct vm_stack *stack,
                              uint64_t inner_end, uint64_t *low, uint64_t *high)
{
    const struct vm *vm = &source->ruby.vm->walker;
    uint64_t words[INNER_FRAMES * VM_MAX_FRAME / sizeof(uint64_t)];
    if (!memory_read(source->ruby.memory, stack->cfp, words, inner_end - stack->cfp))
        return false;
    *low = stack->cfp;
    *high = stack->start;
    for (uint64_t offset = vm->frame.sp; offset < inner_end - stack->cfp;
         offset += vm->frame.size) {
        uint64_t sp = words[offset / sizeof(uint64_t)];
        if (sp >= stack->start && sp <= stack->cfp) {
            *low = smaller(*low, sp);
            *high = larger(*high, sp);
        }
    }
    *high = smaller(*high + SPARE_VALUE_BYTES, stack->cfp);
    *low = inner_end == stack->end ? stack->start : smaller(*low, *high);
    return true;
}

/* Says what is to be copied, and in `split` where the values that are copied twice begin. */
static bool plan(struct stack_copies *copies, const struct stack_source *source, uint64_t *split)
{
    const struct vm *vm = &source->ruby.vm->walker;
    const struct vm_stack *stack = &copies->stack;
    uint64_t size = vm->frame.size, top = stack->cfp, values_end;
    uint64_t frames_start = top - smaller(SPARE_FRAMES, (top - stack->start) / size) * size;
    uint64_t frames_end = top + smaller(MAX_COPIED_FRAMES * size, stack->end - top);
    copies->inner_end = smaller(top + INNER_FRAMES * size, frames_end);
    if (!find_inner_values(source, stack, copies->inner_end, split, &values_end))
        return false;
    uint64_t values_start = frames_end == stack->end
                                ? stack->start
                                : memory_word(source->ruby.memory, frames_end + vm->frame.sp);
    if (values_start < stack->start || values_start > *split ||
        values_end - values_start > MAX_COPIED_VALUE_BYTES)
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(copies->copies); i++) {
        struct stack_copy *copy = &copies->copies[i];
        copy->memory = (struct memory){read_copy, copy};
        copy->rest = source->cached;
        place(&copy->frames, frames_start, frames_end);
        place(&copy->values, values_start, values_end);
    }
    return true;
}

static void share(const struct range *range, const struct stack_part *with)
{
    memcpy(range_of(with, range->address, range->address).into, range->into, range->size);
}

enum copy_outcome stack_copies_take(struct stack_copies *copies, const struct stack_source *source)
{
    const struct vm *vm = &source->ruby.vm->walker;
    struct vm_stack *stack = &copies->stack;
    uint64_t split;
    if (!stack_source_bounds(source, source->ruby.memory, stack))
        return COPY_FAILED;
    if (vm_stack_is_empty(stack))
        return COPY_EMPTY;
    if (!vm_stack_has_frames(stack, vm->frame.size) || !plan(copies, source, &split))
        return COPY_FAILED;

    const struct stack_copy *before = &copies->copies[0], *after = &copies->copies[1];
    const struct stack_part *frames = &before->frames, *values = &before->values;
    const struct range ranges[] = {
        range_of(values, values->start, split),
        range_of(frames, copies->inner_end, frames->end),
        range_of(values, split, values->end),
        range_of(frames, frames->start, copies->inner_end),
        {source->ec + vm->ec.cfp, &stack->cfp, sizeof(stack->cfp)},
        range_of(&after->frames, frames->start, copies->inner_end),
        range_of(&after->values, split, values->end),
    };
    if (!proc_read_ranges(source->tid, source->ruby.memory, ranges, ARRAY_SIZE(ranges)))
        return COPY_FAILED;
    share(&ranges[0], &after->values);
    share(&ranges[1], &after->frames);
    if (vm_stack_is_empty(stack))
        return COPY_EMPTY;
    if (!vm_stack_has_frames(stack, vm->frame.size))
        return COPY_FAILED;
    return stack->cfp >= frames->start && stack->cfp < frames->end ? COPY_TAKEN : COPY_OUTGROWN;
}

bool stack_copies_differ(const struct stack_copies *copies)
{
    const struct stack_part *before = &copies->copies[0].frames, *after = &copies->copies[1].frames;
    return memcmp(before->bytes.items, after->bytes.items, copies->inner_end - before->start) != 0;
}

void stack_copies_deinit(struct stack_copies *copies)
{
    for (size_t i = 0; i < ARRAY_SIZE(copies->copies); i++) {
        vec_deinit(&copies->copies[i].frames.bytes);
        vec_deinit(&copies->copies[i].values.bytes);
    }
}
