/* --by require: the files that were loaded, each under the one that asked for it. */
#pragma once

#include "analysis/view.h"

struct required_file {
    const char *path; /* or what was asked for, if the profile does not tell which file that was */
    uint32_t depth;   /* 0 for one that no other required file asked for */
    uint64_t compiling; /* searching for it, reading and compiling it; or loading an extension */
    uint64_t running;   /* in its top level and what that called, but for other files' loading */
    uint64_t total;     /* with the files beneath it */
};

typedef VEC(struct required_file) require_tree;

/* Each file is followed by those that it asked for, largest first. */
require_tree require_tree_of(const struct view *view);

static inline void require_tree_deinit(require_tree *tree)
{
    vec_deinit(tree);
}
