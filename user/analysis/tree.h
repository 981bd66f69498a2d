/* The call tree, without the calls that are too small to show. */
#pragma once

#include "analysis/paths.h"

struct tree_node {
    const struct site *site;
    uint64_t start; /* the sum of all that lies to its left in a flame graph */
    uint64_t total;
    uint64_t self;
    uint64_t baseline;    /* in a differential graph: the total in the base */
    uint32_t depth;       /* 0 for the roots */
    uint32_t descendants; /* they follow it in the tree */
    uint32_t folded;      /* if not 0, it stands for so many library frames, from `site` on */
};

typedef VEC(struct tree_node) call_tree;

static inline void call_tree_deinit(call_tree *tree)
{
    vec_deinit(tree);
}

/* The nodes with a total of at least `least`, each before its children. */
call_tree tree_of_paths(const struct paths *paths, uint64_t least);

/*
 * Makes one node of each run of library frames that only hands its time on, such as Rack
 * middleware: each keeps, or sends elsewhere, less than `tolerance`. No application frame is part
 * of a run.
 */
void tree_fold(call_tree *tree, uint64_t tolerance);

/* Sets each node's `baseline`, before the tree is folded, from the same calls in `base`. */
void tree_set_baselines(call_tree *tree, const struct paths *base);
