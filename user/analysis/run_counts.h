/*
 * How many requests, jobs or tests a view's allocations were made in.
 *
 * Allocations are sampled only now and then, so most runs have no such sample. The timers see more,
 * but miss runs that are shorter than a tick. The two are independent, so the share of the objects
 * that lie in runs which the timers saw is also the share of the runs that they saw.
 */
#pragma once

#include "analysis/view.h"

struct run_count {
    uint64_t seen; /* by a tick or a wait */
    uint64_t objects;
    uint64_t objects_in_seen;
    uint64_t samples_in_seen;
};

/* For one key. Filters on what happens within a run, such as its class or its frames, play no part.
 */
struct run_counts {
    VEC(struct run_count) all;
    struct map index; /* by a hash of the value */
};

void run_counts_init(struct run_counts *counts, const struct view *view, enum work_key key);
void run_counts_deinit(struct run_counts *counts);

struct run_estimate {
    uint64_t runs; /* zero if there is too little to go by */
    bool is_exact;
};

struct run_estimate run_counts_of(const struct run_counts *counts, const char *value);
