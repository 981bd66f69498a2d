/* Limits on the time, objects, waits or queries of a profile or a part of it. See docs/ci.md. */
#pragma once

#include "analysis/view.h"
#include "gate/verdict.h"

#define BUDGET_MAX_FILE_SIZE (1 << 20)

enum budget_kind {
    BUDGET_TOTAL,
    BUDGET_METHOD, /* with all that it calls */
    BUDGET_GEM,    /* its Ruby code, and the C that this calls */
    BUDGET_STATE,
    BUDGET_ENDPOINT, /* unless it is a share, the limit of these three is on one run of theirs */
    BUDGET_JOB,
    BUDGET_TEST,
    BUDGET_KIND_COUNT,
};

enum budget_measure {
    BUDGET_OF_TIME,
    BUDGET_OF_OBJECTS,
    BUDGET_OF_WAITS,
    BUDGET_OF_QUERIES,
    BUDGET_MEASURE_COUNT,
};

/* The requests, jobs or tests that a mean is taken over. */
struct budget_runs {
    uint64_t count;
    bool misses_runs; /* many are shorter than a tick, so a mean over them is an upper bound */
};

struct budget {
    enum budget_measure measure;
    enum budget_kind kind;
    char *name; /* empty for the total */
    bool is_share;
    double limit; /* in percent; or in nanoseconds or items a run */
    unsigned line;
    bool must_be_seen;

    double used;
    bool is_seen;            /* its subject is in a sample, though it may have used nothing */
    bool is_duration;        /* it is of the time that passed in a run, and not of CPU time */
    struct budget_runs runs; /* none unless budget_is_per_run() */
    enum verdict verdict;    /* inconclusive if what the runs lack could change it */
    char *similar_name;      /* one that the profile has, if it has not this one; or NULL */
};

typedef VEC(struct budget) budget_list;

const char *budget_kind_name(enum budget_kind kind);

/* Also the name of its metric. */
const char *budget_measure_name(enum budget_measure measure);

/* METRIC_TIME if the profile has none. */
static inline uint32_t budget_find_metric(const struct profile *profile,
                                          enum budget_measure measure)
{
    return profile_find_metric(profile, budget_measure_name(measure));
}

static inline bool budget_is_of_work(const struct budget *budget)
{
    return budget->kind >= BUDGET_ENDPOINT;
}

/* For one that is of work. */
static inline enum work_key budget_work_key(const struct budget *budget)
{
    return budget->kind == BUDGET_ENDPOINT ? WORK_ENDPOINT
           : budget->kind == BUDGET_JOB    ? WORK_JOB
                                           : WORK_TEST;
}

static inline bool budget_is_per_run(const struct budget *budget)
{
    return budget_is_of_work(budget) && !budget->is_share;
}

/* Each appends, and fails if there is no budget. `path` begins the messages. */
bool budgets_read(budget_list *budgets, const char *path, struct error *err);
bool budgets_parse(budget_list *budgets, const char *text, const char *path, struct error *err);
void budgets_deinit(budget_list *budgets);

/* Makes each fail if its subject is in no sample. Call it before budgets_measure(). */
void budgets_require_seen(budget_list *budgets);

/*
 * Sets what each has used in the mean of the runs, and its verdict. It fails if a name is in no
 * sample only because of how it was typed, or if the profile did not record what a budget counts.
 */
bool budgets_measure(budget_list *budgets, const struct series *series,
                     const struct selection *selection, struct error *err);

size_t budgets_count(const budget_list *budgets, enum verdict verdict);
