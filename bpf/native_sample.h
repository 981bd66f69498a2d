/* Adds the native and kernel stacks to a timer's sample. */
#pragma once

#include "arch_task.h"
#include "maps.h"
#include "walk/native_walk.h"

/* A failure may mean that the loader has yet to learn of a library, but it may also be for good. */
#define NATIVE_ALARM_PAUSE_NS 20000000

#define NATIVE_STACK_ENDS 64

struct native_scratch {
    __u64 alarm_time;
    __u64 stack_ends[NATIVE_STACK_ENDS]; /* by tid */
    struct native_walk walk;
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct native_scratch));
} native_scratches SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __type(key, __u32);
    __type(value, __u64);
} native_pool SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
    __uint(max_entries, 1);
    __type(key, __u32);
    __array(
        values, struct {
            __uint(type, BPF_MAP_TYPE_ARRAY);
            __uint(map_flags, BPF_F_MMAPABLE | BPF_F_INNER_MAP);
            __uint(max_entries, 1);
            __uint(key_size, sizeof(__u32));
            __uint(value_size, sizeof(__u64));
        });
} pool_extensions SEC(".maps");

WALK_INLINE struct native_scratch *native_scratch_of(walk_state cpu)
{
    return bpf_map_lookup_elem(&native_scratches, &cpu);
}

WALK_INLINE struct native_walk *native_walk_of(walk_state cpu)
{
    struct native_scratch *scratch = native_scratch_of(cpu);
    return scratch ? &scratch->walk : NULL;
}

WALK_INLINE const __u64 *native_pool_word(__u32 position)
{
    const __u64 *word = bpf_map_lookup_elem(&native_pool, &position);
    if (word || !config.extends_pool)
        return word;
    void *extension = bpf_map_lookup_elem(&pool_extensions, &(__u32){0});
    position -= UNWIND_POOL_WORDS;
    return extension ? bpf_map_lookup_elem(extension, &position) : NULL;
}

/* False for a task that has no user-space side: io_uring's workers, and one that is exiting. */
WALK_INLINE bool native_load_registers(struct bpf_perf_event_data *context,
                                       struct native_walk *walk, struct native_sample *native)
{
    if (task_in_user_mode(&context->regs)) {
        native_set_registers(walk, &context->regs);
        return true;
    }
    long size = bpf_get_stack(context, native->kernel, sizeof(native->kernel), 0);
    native->kernel_count = size > 0 ? (__u64)size / sizeof(native->kernel[0]) : 0;
    bpf_user_pt_regs_t *saved = (bpf_user_pt_regs_t *)walk->window;
    if (!BPF_CORE_READ(current_task(), mm) || !task_user_registers(saved))
        return false;
    native_set_registers(walk, saved);
    return true;
}

enum native_outcome {
    NATIVE_SENT,
    NATIVE_URGENT,
    NATIVE_RING_FULL,
};

/* `tag` is the thread's innermost rb_vm_tag, or zero. */
WALK_INLINE enum native_outcome sample_native(struct bpf_perf_event_data *context, walk_state cpu,
                                              const struct target *target, __u64 tag,
                                              struct sample_record *sample)
{
    struct native_sample *native = &sample->native;
    struct native_scratch *scratch = config.native ? native_scratch_of(cpu) : NULL;
    if (!scratch || !native_load_registers(context, &scratch->walk, native))
        return NATIVE_SENT;
    struct native_walk *walk = &scratch->walk;
    native->pc = walk->registers[UNWIND_PC];
    walk->space = target->native_space;
    walk->tag = tag;
    walk->tags = target->vm.tags;
    __u64 *stack_end = &scratch->stack_ends[walk_bounded(sample->tid, NATIVE_STACK_ENDS - 1)];
    walk->stack_end = *stack_end;
    native_walk(cpu, hash_mix(1, sample->header.generation));
    *stack_end = walk->registers[UNWIND_SP];
    native->callers = walk->stack.id;
    native->space_id = walk->space_id;
    native->failure = walk->failure;

    walk->stack.header = sample->header;
    walk->stack.header.kind = RECORD_NATIVE_STACK;
    __u64 size = __builtin_offsetof(struct native_stack_record, callers) +
                 walk_bounded(walk->count, UNWIND_MAX_FRAMES - 1) * sizeof(__u64);
    if (!send_once(walk->stack.id, &walk->stack, size))
        return NATIVE_RING_FULL;
    if (walk->failure == UNWIND_WHOLE || sample->time - scratch->alarm_time < NATIVE_ALARM_PAUSE_NS)
        return NATIVE_SENT;
    scratch->alarm_time = sample->time;
    return NATIVE_URGENT;
}

WALK_INLINE void native_sample_clear(struct native_sample *native)
{
    native->pc = 0;
    native->kernel_count = 0;
}

WALK_INLINE __u64 sample_size(const struct sample_record *sample)
{
    return __builtin_offsetof(struct sample_record, native.kernel) +
           walk_bounded(sample->native.kernel_count, UNWIND_MAX_KERNEL_FRAMES) * sizeof(__u64);
}
