/*
 * Stacks as a prefix tree. A stack is the id of its leaf node, and 0 is the empty stack. A parent's
 * id is always lower than its children's, so one pass in either direction visits the tree in order.
 *
 * Most nodes are made straight after their parent and are found there, so only the points where a
 * stack leaves the known ones are hashed: a node costs 8 bytes and, as a rule, no cache miss.
 */
#pragma once

#include <stdint.h>

#include "base/map.h"
#include "base/vec.h"

struct stack_node {
    uint32_t parent;
    uint32_t frame;
};

struct stacks {
    VEC(struct stack_node) nodes;
    struct map branches; /* parent and frame, to each node that does not follow its parent */
};

typedef VEC(uint32_t) id_list;

static inline void id_list_deinit(id_list *list)
{
    vec_deinit(list);
}

void stacks_init(struct stacks *stacks);
void stacks_deinit(struct stacks *stacks);

/* The slow half of stacks_push(). */
uint32_t stacks_branch(struct stacks *stacks, uint32_t parent, uint32_t frame);

/* The stack in which `parent` has called `frame`. */
static inline uint32_t stacks_push(struct stacks *stacks, uint32_t parent, uint32_t frame)
{
    uint32_t next = parent + 1;
    if (next < stacks->nodes.count) {
        const struct stack_node *node = &stacks->nodes.items[next];
        if (node->parent == parent && node->frame == frame)
            return next;
    } else if (next < stacks->nodes.capacity) {
        stacks->nodes.items[stacks->nodes.count++] = (struct stack_node){parent, frame};
        return next;
    }
    return stacks_branch(stacks, parent, frame);
}

/* Replaces the contents of `frames` with those of `stack`, from root to leaf. */
void stacks_unfold(const struct stacks *stacks, uint32_t stack, id_list *frames);
