#include "ruby/stack.h"

#include "walk/ruby_stack.h"

struct host_walk {
    struct ruby_walk walk;
    raw_frames *frames;
};

WALK_INLINE struct ruby_walk *ruby_walk_of(walk_state state)
{
    return state;
}

WALK_INLINE struct ruby_reader *ruby_reader_of(walk_state state)
{
    return &ruby_walk_of(state)->reader;
}

WALK_INLINE const struct context_rules *walk_rules(void)
{
    static const struct context_rules none;
    return &none;
}

/* Nothing is kept from one walk to the next. */
WALK_INLINE struct id_slot *method_slot_of(__attribute__((unused)) __u64 key)
{
    return NULL;
}

WALK_INLINE struct id_slot *segment_slot_of(__attribute__((unused)) __u64 key)
{
    return NULL;
}

WALK_INLINE bool ruby_segment_done(struct ruby_walk *walk)
{
    raw_frames *frames = ((struct host_walk *)walk)->frames;
    for (size_t i = 0; i < walk->count; i++)
        vec_push(frames, walk->segment.frames[i]);
    return true;
}

bool ruby_read_stack(const struct ruby *ruby, uint64_t ec, size_t limit, raw_frames *frames)
{
    AUTO_FREE struct host_walk *host = xcalloc(1, sizeof(*host));
    struct ruby_walk *walk = &host->walk;
    host->frames = frames;
    frames->count = 0;
    walk->reader.vm = ruby->vm->walker;
    walk->stamps.young = 1; /* so that no empty slot of the cache matches */
    walk_bind(ruby->memory);
    if (!ruby_load(&walk->reader, ec, walk->reader.vm.ec.size))
        return false;

    struct vm_stack stack = ruby_vm_stack(&walk->reader);
    uint64_t most = limit * walk->reader.vm.frame.size;
    if (limit && stack.cfp < stack.end && stack.end - stack.cfp > most)
        stack.cfp = stack.end - most;
    return ruby_walk_stack(walk, walk, &stack, 0);
}
