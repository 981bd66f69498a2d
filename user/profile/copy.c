#include "profile/copy.h"

void table_copier_deinit(struct table_copier *copier)
{
    map_deinit(&copier->stacks);
    vec_deinit(&copier->path);
}

static uint32_t copy_string(struct profile *to, const struct profile *from, uint32_t string)
{
    return profile_string(to, profile_text(from, string));
}

uint32_t copy_frame(struct profile *to, const struct profile *from, uint32_t frame)
{
    struct frame copy = from->frames.items[frame];
    copy.name = copy_string(to, from, copy.name);
    copy.file = copy_string(to, from, copy.file);
    copy.library = copy_string(to, from, copy.library);
    copy.build_id = copy_string(to, from, copy.build_id);
    return profile_frame(to, &copy);
}

uint32_t copy_stack(struct table_copier *copier, uint32_t stack)
{
    const struct stack_node *nodes = copier->from->stacks.nodes.items;
    uint32_t copy = 0;
    for (; stack && !(copy = (uint32_t)map_get_number(&copier->stacks, stack));
         stack = nodes[stack].parent)
        vec_push(&copier->path, stack);
    while (copier->path.count) {
        stack = copier->path.items[--copier->path.count];
        uint32_t frame = copy_frame(copier->to, copier->from, nodes[stack].frame);
        copy = stacks_push(&copier->to->stacks, copy, frame);
        map_put_number(&copier->stacks, stack, copy);
    }
    return copy;
}

static uint32_t copy_labels(const struct table_copier *copier, uint32_t labels)
{
    const struct label *all = copier->from->labels.items;
    uint32_t ids[PROFILE_MAX_LABELS], copy = 0;
    size_t count = 0;
    for (; labels && count < PROFILE_MAX_LABELS; labels = all[labels].previous)
        ids[count++] = labels;
    while (count--) {
        uint32_t key = copy_string(copier->to, copier->from, all[ids[count]].key);
        uint32_t value = copy_string(copier->to, copier->from, all[ids[count]].value);
        copy = profile_label(copier->to, copy, key, value);
    }
    return copy;
}

uint32_t copy_context(const struct table_copier *copier, uint32_t context, uint32_t process)
{
    struct context copy = copier->from->contexts.items[context];
    copy.process = process;
    copy.thread_name = copy_string(copier->to, copier->from, copy.thread_name);
    copy.labels = copy_labels(copier, copy.labels);
    copy.work = copy_labels(copier, copy.work);
    copy.awaited = copy_labels(copier, copy.awaited);
    return profile_context(copier->to, &copy);
}
