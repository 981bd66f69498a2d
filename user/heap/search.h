/*
 * Follows references breadth first, so each object is charged to one path: the shortest from the
 * roots that first reach it. Each depth is read in the order of addresses, which is nearly in bulk.
 */
#pragma once

#include "heap/path_tree.h"
#include "heap/scan.h"

struct search {
    struct scan *scan;
    struct path_tree paths;
    slot_pages pending[2]; /* the pages that have objects to visit, at even and odd depths */
    unsigned next;         /* which of those is being filled */
    uint32_t from;         /* the path of the object that is being visited */
    uint64_t visits;
    uint64_t gc_runs;           /* when last asked */
    uint64_t gc_runs_before[2]; /* before the references to each of those pages were read */
};

void search_init(struct search *search, struct scan *scan);
void search_deinit(struct search *search);

/* Whether there is a slot at that address which has not been reached. */
bool search_is_new(struct search *search, uint64_t address, struct slot *slot);

/* Puts such a slot directly under a root. */
void search_hold(struct search *search, uint32_t root, struct slot slot);

/* Visits those, and all that they lead to. */
void search_run(struct search *search);

/* Puts the old objects that are left under `root`, those first that none of the others refer to. */
void search_rest(struct search *search, uint32_t root);
