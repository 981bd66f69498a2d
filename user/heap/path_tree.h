/*
 * The ways from roots to objects, as a tree of classes and names. All objects that are reached the
 * same way share one path, and a way that comes back to a class is folded, so the tree stays small.
 */
#pragma once

#include "heap/kinds.h"
#include "ruby/object_reader.h"

/* Past the first, a path keeps only its root and its last class. Past the second there are no more.
 */
#define MAX_FULL_PATHS (1U << 19)
#define PATH_BITS 21

struct path {
    struct amount amount; /* of the objects at its end */
    uint32_t parent;      /* zero for a root */
    uint32_t root;
    uint32_t label; /* of the reference that leaves the parent; for a root, its name */
    uint32_t kind;
    uint16_t depth;
    bool is_folded; /* any number of steps lie between that reference and the end */
};

struct label {
    uint64_t id;
    enum reference_kind kind;
};

/* Path 0 stands for none, and label 0 for a plain reference. */
struct path_tree {
    const struct kinds *kinds;
    VEC(struct path) list;
    VEC(struct label) labels;
    struct strings root_names;
    VEC(uint32_t) roots; /* by name */
    struct map by_step;
    struct map by_label;
    uint64_t shortened; /* how many steps met a limit */
};

void path_tree_init(struct path_tree *paths, const struct kinds *kinds);
void path_tree_deinit(struct path_tree *paths);

/* Each gives zero past the limit. */
uint32_t path_tree_root(struct path_tree *paths, const char *name);
uint32_t path_tree_step(struct path_tree *paths, uint32_t from, const struct reference *reference,
                        uint32_t kind);

/* The same path, but for the kind at its end. */
uint32_t path_tree_with_kind(struct path_tree *paths, uint32_t path, uint32_t kind);

static inline const char *path_tree_root_name(const struct path_tree *paths, uint32_t root)
{
    return paths->root_names.texts.items[paths->list.items[root].label];
}

/* "Store::SESSIONS -> Hash -> Session.@token -> String", to free(). */
char *path_tree_text(const struct path_tree *paths, const struct ruby *ruby, uint32_t path);
