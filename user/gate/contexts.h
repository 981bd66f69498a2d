/* Matches the endpoints, jobs and tests of two sides. */
#pragma once

#include "analysis/view.h"
#include "gate/series.h"

/* The keys of `enum work_key` that have runs come first. */
#define CONTEXT_KEYS (WORK_JOB + 1)

struct named_context {
    enum work_key key;
    char *name;
};

/* All zeroes is an empty one. */
struct contexts {
    VEC(struct named_context) all; /* the first is blank */
    struct map index;
    struct map edited_files; /* whose tests are not on the same lines on both sides */
    bool is_one_sided;       /* the other is a file that cannot have any, so none is compared */
};

/* RSpec names a test by its line. In a file where those have moved, all tests count as one. */
void contexts_init(struct contexts *contexts, const struct view *base, const struct view *head);
void contexts_deinit(struct contexts *contexts);

/* The index in `all` of what a row has for that key, or zero. */
uint32_t contexts_find(struct contexts *contexts, const struct view *view, const struct row *row,
                       enum work_key key);
