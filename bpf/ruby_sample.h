/* Takes the Ruby half of a sample of the current task, and sends samples. */
#pragma once

#include "arch_task.h"
#include "known_process.h"
#include "native_sample.h"
#include "steal.h"
#include "walk/ruby_stack.h"
#include "walk/ruby_state.h"
#include "walk/ruby_thread.h"
#include "walk/ruby_values.h"

/* Past this, two segments of one stack are likely to share a slot, and to push each other out. */
#define DEEP_STACK_FRAMES 1024

/* The loader fills this in before the programs load. */
struct context_rules context_rules;

/* The time slice of the task on a CPU. A task that ends has lost its ids by its last switch. */
struct slice {
    __u32 global_tid; /* in the first PID namespace, which it keeps */
    __u32 pid, tid;
    __u64 runtime; /* the task's, when it began */
};

/* Working memory. Samples that share one do not nest, and a per-CPU map cannot hold this much. */
struct scratch {
    struct sample_record sample; /* first, for send_sample() */
    __u8 room_for_values[VALUES_SIZE];
    struct known_process processes[KNOWN_PROCESSES];
    struct cpu_steal steal;
    bool ring_full;
    bool is_deep;
    bool is_awaited;      /* of a refill */
    walk_state state;     /* its own index */
    __u64 followed_since; /* of a refill or a query */
    __u64 tag;
    struct thread_search thread_search;
    struct ruby_walk ruby;
    struct table_search search;
    struct value_list values;
    struct slice slice;
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct scratch));
} scratches SEC(".maps");

WALK_INLINE struct scratch *scratch_of(walk_state cpu)
{
    return bpf_map_lookup_elem(&scratches, &cpu);
}

/* The pages that a stack as deep as Rails's needs. */
WALK_INLINE void prefetch_scratch(const struct scratch *scratch)
{
    walk_prefetch(&scratch->sample);
    walk_prefetch_pages(&scratch->steal,
                        __builtin_offsetof(struct ruby_walk, control) + 3 * WALK_PAGE);
    walk_prefetch_pages(scratch->ruby.values, 3 * WALK_PAGE);
    if (!config.has_rules)
        return;
    walk_prefetch_pages(&scratch->search, sizeof(scratch->search) + WALK_PAGE);
    walk_prefetch_pages(&context_rules, sizeof(context_rules));
}

WALK_INLINE struct ruby_walk *ruby_walk_of(walk_state cpu)
{
    struct scratch *scratch = scratch_of(cpu);
    return scratch ? &scratch->ruby : NULL;
}

WALK_INLINE struct ruby_reader *ruby_reader_of(walk_state cpu)
{
    struct scratch *scratch = scratch_of(cpu);
    return scratch ? &scratch->ruby.reader : NULL;
}

WALK_INLINE struct thread_search *thread_search_of(walk_state cpu)
{
    struct scratch *scratch = scratch_of(cpu);
    return scratch ? &scratch->thread_search : NULL;
}

WALK_INLINE struct table_search *table_search_of(walk_state cpu)
{
    struct scratch *scratch = scratch_of(cpu);
    return scratch ? &scratch->search : NULL;
}

WALK_INLINE struct value_list *value_list_of(walk_state cpu)
{
    struct scratch *scratch = scratch_of(cpu);
    return scratch ? &scratch->values : NULL;
}

WALK_INLINE const struct context_rules *walk_rules(void)
{
    return &context_rules;
}

WALK_INLINE struct id_slot *method_slot_of(__u64 key)
{
    __u32 index = key & config.method_slot_mask;
    return bpf_map_lookup_elem(&methods, &index);
}

WALK_INLINE struct id_slot *segment_slot_of(__u64 key)
{
    __u32 index = key % SEGMENT_SLOTS;
    return bpf_map_lookup_elem(&segments, &index);
}

/* A function of its own, so that its variables are not on the BPF stack in the deepest calls. */
WALK_FUNCTION int send_segment(walk_state cpu)
{
    struct scratch *scratch = scratch_of(cpu);
    if (!scratch)
        return false;
    struct segment_record *segment = &scratch->ruby.segment;
    __u64 frames = walk_bounded(scratch->ruby.count - 1, SEGMENT_FRAMES - 1) + 1;
    __u64 size =
        __builtin_offsetof(struct segment_record, frames) + frames * sizeof(struct raw_frame);
    if (scratch->is_deep ? send_once(segment->id, segment, size)
                         : !bpf_ringbuf_output(&ring, segment, size, BPF_RB_NO_WAKEUP))
        return true;
    scratch->ring_full = true;
    return false;
}

WALK_INLINE bool ruby_segment_done(struct ruby_walk *walk)
{
    const char *scratch = (const char *)walk - __builtin_offsetof(struct scratch, ruby);
    return send_segment(((const struct scratch *)scratch)->state);
}

/* Its memory may then be gone, and with it the Ruby frames. */
WALK_INLINE bool is_leaving_program(struct task_struct *task)
{
    return BPF_CORE_READ(task, flags) & PF_EXITING ||
           BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
}

/* Fills in the sample's thread and Ruby stack. Returns an `enum reason_id`. */
WALK_FUNCTION int sample_ruby(walk_state cpu, __u64 ec)
{
    struct scratch *scratch = scratch_of(cpu);
    if (!scratch)
        return REASON_STACK_UNREADABLE;
    struct sample_record *sample = &scratch->sample;
    struct ruby_walk *walk = &scratch->ruby;
    struct ruby_reader *reader = &walk->reader;
    const struct vm *vm = &reader->vm;

    struct ruby_context context;
    enum context_status status = ruby_load_context(reader, ec, &context);
    scratch->tag = context.tag;
    if (status == CONTEXT_UNREADABLE && !is_leaving_program(current_task()))
        return REASON_STACK_UNREADABLE;
    if (status != CONTEXT_LIVE)
        return REASON_NONE;
    __u64 thread = context.thread;
    bool is_current = ruby_word(reader, vm->thread.ec) == ec;
    sample->thread = thread;
    sample->thread_proc = ruby_word(reader, vm->thread.proc);
    __u64 ractor = vm->thread.ractor ? ruby_word(reader, vm->thread.ractor) : 0;
    __u32 gc_flags = ruby_gc_flags(vm);
    sample->activity = ruby_activity(vm, thread, ractor, gc_flags);
    sample->thread_name_length = ruby_thread_name(reader, sample->thread_name);
    sample->fiber = ec;
    if (config.has_rules) {
        sample->is_excluded = !ruby_read_fiber_values(cpu, ec, sample->header.serial);
        if (sample->is_excluded)
            return REASON_NONE;
    }

    scratch->state = cpu;
    walk->seed = sample->header.serial;
    ruby_gc_stamps(reader, gc_flags, walk->seed, sample->time, &walk->stamps);
    walk->segment.header = sample->header;
    walk->segment.header.kind = RECORD_RUBY_SEGMENT;
    scratch->is_deep = context.stack.end - context.stack.cfp > DEEP_STACK_FRAMES * vm->frame.size;
    __u64 root = stack_root_id(&sample->header);
    if (!ruby_walk_stack(cpu, walk, &context.stack, root))
        return is_current ? REASON_STACK_UNREADABLE : REASON_NONE;
    sample->ruby_stack = walk->segment.parent;
    sample->gc_stamp = walk->stamps.young;
    if (config.has_rules)
        ruby_read_marker_values(cpu);
    return REASON_NONE;
}

/*
 * A new method must be named before it is collected or its process ends. An old one is in no danger
 * from the next GC, and may wait for a hundredth of the time that its process has been followed.
 */
WALK_INLINE bool names_are_due(const struct ruby_walk *walk, __u64 now, __u64 followed_since)
{
    if (walk->met_new_method)
        names_wait = true;
    return walk->met_young_method ||
           (names_wait && 100 * (now - drained_ns) > now - followed_since);
}

WALK_INLINE bool send_sample(struct scratch *scratch, bool urgent)
{
    __u64 size = sample_size(&scratch->sample);
    __u64 values = walk_bounded(scratch->sample.thread ? scratch->values.size : 0, VALUES_SIZE - 1);
    scratch->sample.values_size = values;
    /* Unlike memcpy(), this takes a size that is not a constant. */
    if (values)
        bpf_probe_read_kernel((char *)scratch + size, values, scratch->values.bytes);
    return send(scratch, size + values, urgent);
}
