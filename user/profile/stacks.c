#include "profile/stacks.h"

void stacks_init(struct stacks *stacks)
{
    *stacks = (struct stacks){0};
    vec_push(&stacks->nodes, (struct stack_node){0});
}

void stacks_deinit(struct stacks *stacks)
{
    vec_deinit(&stacks->nodes);
    map_deinit(&stacks->branches);
}

uint32_t stacks_branch(struct stacks *stacks, uint32_t parent, uint32_t frame)
{
    uint32_t id = (uint32_t)stacks->nodes.count;
    if (id != parent + 1) {
        uint64_t key = (uint64_t)parent << 32 | frame;
        uint32_t known = (uint32_t)map_get_number(&stacks->branches, key);
        if (known)
            return known;
        map_put_number(&stacks->branches, key, id);
    }
    vec_push(&stacks->nodes, (struct stack_node){parent, frame});
    return id;
}

void stacks_unfold(const struct stacks *stacks, uint32_t stack, id_list *frames)
{
    frames->count = 0;
    for (; stack; stack = stacks->nodes.items[stack].parent)
        vec_push(frames, stacks->nodes.items[stack].frame);
    for (size_t i = 0; i < frames->count / 2; i++) {
        uint32_t *mirror = &frames->items[frames->count - 1 - i];
        uint32_t frame = *mirror;
        *mirror = frames->items[i];
        frames->items[i] = frame;
    }
}
