/*
 * N+1 queries: one query, from one line, many times a run.
 *
 * rbpf does not see a query begin. It counts the waits under it, and where there are fewer of
 * those, as in cpu mode or with SQLite, how often a run's samples came back to it from other code.
 */
#pragma once

#include "analysis/own_lines.h"
#include "analysis/runs.h"

#define REPEAT_MIN_TIMES_A_RUN 5

struct repeat {
    enum work_key key; /* of the runs that it was in */
    const char *value;
    const struct site *line; /* NULL if no application code was on the stack */
    const char *query;

    uint64_t runs; /* of that endpoint, job or test, with the query or without */
    uint64_t total_ns;
    uint64_t waits;
    uint64_t waits_taken; /* how many samples stand for those */
    uint64_t most_visits; /* a lower bound on how often it ran, in the run where that is highest */
};

typedef VEC(struct repeat) repeat_list;

/* Longest first. `lines` must be of view_whole(). */
repeat_list repeats_of(struct own_lines *lines, const struct runs *runs);

static inline void repeat_list_deinit(repeat_list *repeats)
{
    vec_deinit(repeats);
}

/* One wait that stands for many is no sign of many in its own run. */
static inline bool repeat_is_by_waits(const struct repeat *repeat)
{
    return repeat->waits >= REPEAT_MIN_TIMES_A_RUN * repeat->runs &&
           repeat->waits_taken >= REPEAT_MIN_TIMES_A_RUN;
}
