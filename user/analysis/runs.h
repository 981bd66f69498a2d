/*
 * How long each request, job or test took. Filters choose which runs count: those that have a
 * selected sample. They do not shorten them.
 */
#pragma once

#include "analysis/work.h"

struct timed_run {
    const struct run *run;
    enum work_key key;
    const char *value;
    uint64_t start_ns; /* of its first sample, since the profile's start */
    uint64_t end_ns;
    uint64_t duration_ns; /* from start to end; in cpu mode, its CPU time */
    uint64_t margin_ns;   /* see margins.h */
    uint64_t shares[SHARE_COUNT];
    bool is_selected;
    bool is_cut; /* it touches the start or the end of the recording, and may have been longer */
};

/* Of the runs of one endpoint, job or test. */
struct run_summary {
    uint64_t count;
    uint64_t cut;
    uint64_t brief;  /* seen by one tick or none, so that others like them were missed */
    uint64_t p50_ns; /* by nearest rank. A cut run counts only if it is known to be above */
    uint64_t max_ns;
};

struct runs {
    const struct profile *profile; /* that of view_whole() */
    VEC(struct timed_run) all;     /* the selected ones, slowest first */
    VEC(struct run_summary) summaries;
    struct map summary_index;
};

void runs_init(struct runs *runs, const struct view *view);
void runs_deinit(struct runs *runs);

/* Drops from `all` the runs of other keys, if that key has runs. */
void runs_keep_key(struct runs *runs, enum work_key key);

/* All zeroes if it has no runs, as when `value` is NULL. */
struct run_summary runs_summary(const struct runs *runs, enum work_key key, const char *value);

/* Whether so many are brief that the count is too low and the median too high. */
static inline bool run_summary_misses_runs(const struct run_summary *summary)
{
    return summary->brief && summary->brief >= summary->count / 10;
}

/* The time between ticks, or 0 if it is unknown. */
uint64_t tick_ns(const struct profile *profile);

/* The key that a run is of, or WORK_KEY_COUNT for one that this rbpf does not know. */
enum work_key run_key(const struct profile *profile, const struct run *run);

static inline const char *run_value(const struct profile *profile, const struct run *run)
{
    return profile_text(profile, profile->labels.items[run->work].value);
}
