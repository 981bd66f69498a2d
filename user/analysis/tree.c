#include "analysis/tree.h"

#include "hash.h"

#define FOLD_MIN_LENGTH 4
#define FOLD_MAX_LOSS_PERCENT 12

/* Ends the open nodes from `depth` down. What follows a node in the list is its descendants. */
static void close_nodes(call_tree *tree, id_list *open, size_t depth, uint64_t end, uint64_t least)
{
    while (open->count > depth) {
        uint32_t index = open->items[--open->count];
        struct tree_node *node = &tree->items[index];
        node->total = node->total ?: end - node->start;
        node->descendants = (uint32_t)tree->count - index - 1;
        if (node->total < least)
            tree->count = index;
    }
}

static void open_node(call_tree *tree, id_list *open, struct tree_node node)
{
    node.depth = (uint32_t)open->count;
    vec_push(open, (uint32_t)tree->count);
    vec_push(tree, node);
}

call_tree tree_of_paths(const struct paths *paths, uint64_t least)
{
    call_tree tree = {0};
    CLEANUP(id_list_deinit) id_list open = {0};
    uint64_t position = 0;
    vec_for_each (path, &paths->all) {
        close_nodes(&tree, &open, path->shared, position, least);
        for (uint32_t depth = path->shared; depth < path->length; depth++)
            open_node(&tree, &open,
                      (struct tree_node){
                          .site = paths->sites.items[paths->steps.items[path->offset + depth]],
                          .start = position,
                          .self = depth + 1 == path->length ? path->amount.value : 0});
        position += path->amount.value;
    }
    close_nodes(&tree, &open, 0, position, least);
    return tree;
}

/* The callee that gets nearly all of the time of `node`, in a run that began at `first`. */
static const struct tree_node *relayed_to(const struct tree_node *first,
                                          const struct tree_node *node, uint64_t tolerance)
{
    if (node->site->category == CATEGORY_APPLICATION || node->site->kind == FRAME_MARKER)
        return NULL;
    for (const struct tree_node *child = node + 1; child <= node + node->descendants;
         child += child->descendants + 1)
        if (node->total - child->total < tolerance &&
            first->total - child->total <= first->total / 100 * FOLD_MAX_LOSS_PERCENT)
            return child;
    return NULL;
}

/* Nodes still to be copied, at one depth. */
struct siblings {
    const struct tree_node *next;
    const struct tree_node *end;
    size_t depth;
};

void tree_fold(call_tree *tree, uint64_t tolerance)
{
    if (!tree->count)
        return;
    call_tree folded = {0};
    CLEANUP(id_list_deinit) id_list open = {0};
    VEC(struct siblings) pending = {0};
    vec_push(&pending, (struct siblings){tree->items, tree->items + tree->count, 0});
    while (pending.count) {
        struct siblings *siblings = &pending.items[pending.count - 1];
        close_nodes(&folded, &open, siblings->depth, 0, 0);
        if (siblings->next == siblings->end) {
            pending.count--;
            continue;
        }
        const struct tree_node *first = siblings->next, *last = first;
        siblings->next += first->descendants + 1;

        for (const struct tree_node *callee; (callee = relayed_to(first, last, tolerance));)
            last = callee;
        if (last->depth - first->depth <= FOLD_MIN_LENGTH)
            last = first;
        open_node(&folded, &open, *first);
        if (last != first) {
            open_node(&folded, &open,
                      (struct tree_node){.site = relayed_to(first, first, tolerance)->site,
                                         .start = last->start,
                                         .total = last->total,
                                         .folded = last->depth - first->depth - 1});
            open_node(&folded, &open, *last);
        }
        vec_push(&pending, (struct siblings){last + 1, last + 1 + last->descendants, open.count});
    }
    vec_deinit(&pending);
    vec_deinit(tree);
    *tree = folded;
}

typedef VEC(uint64_t) key_list;

/* A key for the methods from the root to `node`. `keys` has those of the nodes above, by depth. */
static uint64_t path_key(key_list *keys, const struct tree_node *node)
{
    uint64_t parent = node->depth && keys->count ? keys->items[node->depth - 1] : 0;
    keys->count = node->depth;
    vec_push(keys, hash_mix(parent, site_method_key(node->site)));
    return keys->items[node->depth];
}

void tree_set_baselines(call_tree *tree, const struct paths *base)
{
    CLEANUP(call_tree_deinit) call_tree whole = tree_of_paths(base, 1);
    CLEANUP(map_deinit) struct map totals = {0};
    key_list keys = {0};
    vec_for_each (node, &whole)
        map_put_number(&totals, path_key(&keys, node), node->total);
    vec_for_each (node, tree)
        node->baseline = map_get_number(&totals, path_key(&keys, node));
    vec_deinit(&keys);
}
