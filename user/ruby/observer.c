#include "ruby/observer.h"

#include "base/memory_cache.h"
#include "ruby/moving_stack.h"
#include "ruby/objects.h"
#include "walk/ruby_stack.h"
#include "walk/ruby_values.h"

#define SEGMENT_SLOTS 8192

struct ruby_observer {
    struct ruby_walk walk;
    struct table_search search;
    struct value_list values;
    struct ruby_observer_options options;
    struct stack_reader *reader; /* or NULL, unless stacks move */
    struct memory_cache cache;
    uint64_t stamped_at;
    struct id_slot segments[SEGMENT_SLOTS]; /* one in BPF's table may still be in the ring buffer */
};

/* The walkers ask for their tables without saying who is walking. */
static struct ruby_observer *current;

WALK_INLINE struct ruby_walk *ruby_walk_of(walk_state state)
{
    return &((struct ruby_observer *)state)->walk;
}

WALK_INLINE struct ruby_reader *ruby_reader_of(walk_state state)
{
    return &ruby_walk_of(state)->reader;
}

WALK_INLINE struct table_search *table_search_of(walk_state state)
{
    return &((struct ruby_observer *)state)->search;
}

WALK_INLINE struct value_list *value_list_of(walk_state state)
{
    return &((struct ruby_observer *)state)->values;
}

WALK_INLINE const struct context_rules *walk_rules(void)
{
    return current->options.rules;
}

WALK_INLINE struct id_slot *method_slot_of(__u64 key)
{
    return &current->options.methods[key & current->options.method_slot_mask];
}

WALK_INLINE struct id_slot *segment_slot_of(__u64 key)
{
    return &current->segments[key % SEGMENT_SLOTS];
}

WALK_INLINE bool ruby_segment_done(struct ruby_walk *walk)
{
    current->options.segment(current->options.context, &walk->segment,
                             offsetof(struct segment_record, frames) +
                                 walk->count * sizeof(struct raw_frame));
    return true;
}

struct ruby_observer *ruby_observer_create(const struct ruby_observer_options *options)
{
    struct ruby_observer *observer = xcalloc(1, sizeof(*observer));
    observer->options = *options;
    static const struct context_rules none;
    observer->options.rules = options->rules ?: &none;
    observer->reader = options->stacks_move ? stack_reader_create() : NULL;
    return observer;
}

void ruby_observer_destroy(struct ruby_observer *observer)
{
    if (observer)
        stack_reader_destroy(observer->reader);
    free(observer);
}

bool ruby_observer_requires_label(const struct ruby_observer *observer)
{
    return observer->options.rules->required;
}

static void copy_name(const struct ruby *ruby, const struct ruby_thread *thread,
                      struct sample_record *sample)
{
    AUTO_FREE char *name = ruby_is_object(thread->name) ? ruby_string(ruby, thread->name) : NULL;
    sample->thread_name_length = name ? (__u16)strnlen(name, THREAD_NAME_SIZE - 1) : 0;
    if (name)
        memcpy(sample->thread_name, name, sample->thread_name_length);
}

static bool find_stack(struct ruby_observer *observer, const struct stack_source *source,
                       struct stack_reading *reading)
{
    *reading = (struct stack_reading){.memory = source->cached};
    return observer->reader ? stack_reader_read(observer->reader, source, reading)
                            : stack_source_bounds(source, source->cached, &reading->stack);
}

static enum reason_id walk_stack(struct ruby_observer *observer, const struct stack_source *source,
                                 struct stack_reading *reading, struct sample_record *sample)
{
    struct ruby_walk *walk = &observer->walk;
    if (!find_stack(observer, source, reading))
        return REASON_STACK_UNREADABLE;
    walk_bind(reading->memory);
    /* The threads of a process are seen one after another, within a tick. */
    if (walk->seed != sample->header.serial || observer->stamped_at != sample->time) {
        walk->seed = sample->header.serial;
        observer->stamped_at = sample->time;
        ruby_gc_stamps(&walk->reader, ruby_gc_flags(&walk->reader.vm), walk->seed, sample->time,
                       &walk->stamps);
    }
    walk->segment.header = sample->header;
    walk->segment.header.kind = RECORD_RUBY_SEGMENT;
    if (!ruby_walk_stack(observer, walk, &reading->stack, stack_root_id(&sample->header)))
        return REASON_STACK_UNREADABLE;
    sample->ruby_stack = walk->segment.parent;
    sample->gc_stamp = (uint32_t)walk->stamps.young;
    ruby_read_marker_values(observer);
    return reading->is_cut ? REASON_STACK_CHANGING : REASON_NONE;
}

struct observation ruby_observe(struct ruby_observer *observer, const struct ruby *ruby,
                                const struct ruby_thread *thread, struct sample_record *sample)
{
    memory_cache_init(&observer->cache, ruby->memory);
    const struct memory *cached = &observer->cache.memory;
    walk_bind(cached);
    current = observer;
    observer->walk.reader.vm = ruby->vm->walker;
    observer->walk.met_new_method = false;

    struct stack_reading reading = {0};
    sample->thread = thread->address;
    sample->thread_proc = thread->proc;
    sample->fiber = thread->ec;
    sample->is_excluded = !ruby_read_fiber_values(observer, thread->ec, sample->header.serial);
    if (!sample->is_excluded) {
        struct stack_source source = {*ruby,
                                      cached,
                                      (pid_t)(sample->tid ?: sample->header.pid),
                                      sample->header.serial,
                                      thread->address,
                                      thread->ec,
                                      thread->is_stopped};
        sample->failure = walk_stack(observer, &source, &reading, sample);
        copy_name(&(struct ruby){ruby->vm, cached}, thread, sample);
    }
    walk_bind(NULL);
    sample->values_size = observer->values.size;
    return (struct observation){observer->values.bytes, cached, observer->walk.met_new_method,
                                reading.has_moved};
}
