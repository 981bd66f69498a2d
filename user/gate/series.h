/* The runs of one side of a comparison: one merged profile, and where each run's samples end. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

#define SERIES_MAX_RUNS 5000

/* Of a run of `check --together`. */
#define FACT_TOGETHER "together"

enum side {
    BASE,
    HEAD,
    SIDE_COUNT,
};

struct series_run {
    size_t end;             /* of its samples */
    double gauge;           /* the CPU's speed, or 0 if it was not measured */
    uint64_t start_unix_ns; /* of its recording */
};

struct series {
    struct profile profile;
    VEC(struct series_run) runs;
};

static inline const char *side_name(enum side side)
{
    return side == BASE ? "base" : "head";
}

void series_init(struct series *series);
void series_deinit(struct series *series);

/* Adds a file as one run, or each profile of a folder, in the order of their names. */
bool series_load(struct series *series, const char *path, struct error *err);

/* Adds one run. `name` is for messages. */
bool series_load_fd(struct series *series, int fd, const char *name, struct error *err);

static inline size_t series_run_start(const struct series *series, size_t run)
{
    return run ? series->runs.items[run - 1].end : 0;
}

static inline bool series_ran_together(const struct series *series)
{
    return profile_fact(&series->profile, FACT_TOGETHER);
}

/* The count of a reason such as "ring_full", in all its runs. */
uint64_t series_count_reason(const struct series *series, const char *name);

/* The ways in which runs hold less time than they took. */
enum gap {
    GAP_LOST = 1 << 0,      /* more than one sample in a hundred */
    GAP_THROTTLED = 1 << 1, /* the kernel held the timers back */
    GAP_EMPTY_RUN = 1 << 2, /* a run has no samples at all */
    GAP_PROCESSES = 1 << 3, /* there were more than can be followed */
    GAP_DAMAGED = 1 << 4,   /* a file is cut off or damaged */
};

/* A set of `enum gap`. */
unsigned series_gaps(const struct series *series);

/* One gap of a series that has some, as a clause about its side, and then advice. */
const char *series_describe_gap(const struct series *series);

/* Whether the two were recorded in pairs: each pair at once, or after the one before. */
bool series_are_interleaved(const struct series *base, const struct series *head);
