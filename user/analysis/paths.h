/* A view's distinct stacks, written out in full as buckets: the matter of trees and flame graphs.
 */
#pragma once

#include "analysis/view.h"

enum path_flag {
    PATHS_WITH_GROUP = 1 << 0, /* begin with the marker of the row's group, under --by */
    PATHS_WITH_STATE = 1 << 1, /* put a marker such as [GC mark] after the last Ruby frame */
};

struct path {
    struct amount amount;
    size_t offset; /* in `steps` */
    uint32_t length;
    uint32_t shared; /* how many steps it has in common with the path before */
};

/* Sorted, so that each tree node is a run of paths; and by name, so that graphs compare well. */
struct paths {
    VEC(struct path) all;
    id_list steps; /* indexes of `sites`, from root to leaf; no path is empty */
    VEC(const struct site *) sites;
    uint32_t *of_row;
};

/* `grouping` must give every site a place. */
void paths_init(struct paths *paths, const struct view *view, enum grouping grouping,
                unsigned flags);
void paths_deinit(struct paths *paths);
