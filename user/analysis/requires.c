#include "analysis/requires.h"

#include <string.h>

#include "analysis/work.h"
#include "base/compare.h"
#include "hash.h"
#include "profile/file_frames.h"

/* Node 0 is the program. A parent comes before its children. */
struct node {
    struct required_file file;
    uint32_t parent;
    id_list children;
};

struct builder {
    const struct profile *profile;
    uint32_t *file_frames;
    VEC(struct node) nodes;
    struct map index; /* a parent and a path, to a node */
};

static void builder_deinit(struct builder *builder)
{
    free(builder->file_frames);
    vec_for_each (node, &builder->nodes)
        vec_deinit(&node->children);
    vec_deinit(&builder->nodes);
    map_deinit(&builder->index);
}

static uint32_t child_of(struct builder *builder, uint32_t parent, const char *path)
{
    uint64_t key = hash_pair(parent, (uintptr_t)path);
    if (!map_get_number(&builder->index, key)) {
        uint32_t id = (uint32_t)builder->nodes.count;
        uint32_t depth = parent ? builder->nodes.items[parent].file.depth + 1 : 0;
        vec_push(&builder->nodes,
                 (struct node){.file = {.path = path, .depth = depth}, .parent = parent});
        vec_push(&builder->nodes.items[parent].children, id);
        map_put_number(&builder->index, key, id);
    }
    return (uint32_t)map_get_number(&builder->index, key);
}

/* That of the innermost file whose top level is on the stack. */
static uint32_t node_of_stack(struct builder *builder, uint32_t stack)
{
    const struct profile *profile = builder->profile;
    CLEANUP(id_list_deinit) id_list paths = {0};
    for (uint32_t at = builder->file_frames[stack]; at;
         at = builder->file_frames[profile->stacks.nodes.items[at].parent])
        vec_push(&paths, leaf_frame(profile, at)->file);
    uint32_t node = 0;
    while (paths.count)
        node = child_of(builder, node, profile_text(profile, paths.items[--paths.count]));
    return node;
}

static void add_row(struct builder *builder, const struct row *row)
{
    const char *path = work_value(builder->profile, row->context, WORK_REQUIRE);
    if (!path)
        return;
    uint32_t node = node_of_stack(builder, row->stack);
    bool is_running = builder->nodes.items[node].file.path == path;
    node = is_running ? node : child_of(builder, node, path);
    struct required_file *file = &builder->nodes.items[node].file;
    *(is_running ? &file->running : &file->compiling) += row->amount.value;
    file->total += row->amount.value;
}

static int compare_smallest_first(const void *first, const void *second, void *nodes)
{
    const struct required_file *a = &((struct node *)nodes)[*(const uint32_t *)first].file;
    const struct required_file *b = &((struct node *)nodes)[*(const uint32_t *)second].file;
    return compare_numbers(a->total, b->total) ?: strcmp(b->path, a->path);
}

static require_tree flatten(struct node *nodes)
{
    require_tree tree = {0};
    CLEANUP(id_list_deinit) id_list pending = {0};
    vec_push(&pending, 0);
    while (pending.count) {
        struct node *node = &nodes[pending.items[--pending.count]];
        if (node != nodes)
            vec_push(&tree, node->file);
        if (node->children.count)
            qsort_r(node->children.items, node->children.count, sizeof(uint32_t),
                    compare_smallest_first, nodes);
        vec_for_each (child, &node->children)
            vec_push(&pending, *child);
    }
    return tree;
}

require_tree require_tree_of(const struct view *view)
{
    CLEANUP(builder_deinit)
    struct builder builder = {.profile = view->profile,
                              .file_frames = find_file_frames(view->profile)};
    vec_push(&builder.nodes, (struct node){0});
    vec_for_each (row, &view->rows)
        add_row(&builder, row);
    struct node *nodes = builder.nodes.items;
    for (size_t id = builder.nodes.count - 1; id > 0; id--)
        nodes[nodes[id].parent].file.total += nodes[id].file.total;
    return flatten(nodes);
}
