/*
 * The decision rule: whether the head is slower than the base. docs/ci.md explains it. The total
 * against the reference cannot see a uniform slowdown, so it can fail a check but never pass one.
 */
#pragma once

#include "gate/assessment.h"

enum verdict {
    VERDICT_INCONCLUSIVE,
    VERDICT_PASS,
    VERDICT_REGRESSION,
};

const char *verdict_name(enum verdict verdict);

/* The p-values that one look demands. */
struct significance {
    double alarm;
    double pass;
    double agreement;
    double clearance;
    bool awaits_method; /* a regression is held back until it would show which method is to blame */
};

/* `threshold` is a fraction of the base's total. */
enum verdict verdict_of(const struct assessment *assessment, double threshold,
                        struct significance levels);

/* What is steady from run to run is looked at sooner, and may pass sooner. */
#define FIRST_LOOK_AT_STEADY 3

/* Shares out the chances of a wrong answer as pairs of runs come in. Begin it with the flags. */
struct sequential_test {
    bool is_steady;
    bool awaits_method;
    size_t looked_at; /* how many pairs there were at the last look */
};

bool sequential_test_wants_look(const struct sequential_test *test, size_t pairs);

/* For an early look. If that is inconclusive, go on. */
struct significance sequential_test_look(struct sequential_test *test, size_t pairs);

/* For the one look at runs that are all there will be. */
struct significance sequential_test_last_look(const struct sequential_test *test);

/* Whether to begin another round, when `done` of them, the warm-up too, took `spent_ns`. */
bool another_round_fits(size_t done, uint64_t spent_ns, uint64_t limit_ns);

/*
 * By what factor the runs must grow in number for the last look to decide, four times in five.
 * A rise that may be chance is taken to be none. It is infinite if there is no telling.
 */
double runs_needed(struct estimate rise, double limit);
