/*
 * The decision rule: whether the head is slower than the base. docs/ci.md explains it.
 *
 * A machine's speed moves a run's total by much more than a regression worth catching, but it moves
 * all methods alike. So the total is measured twice: allowing for the gauge of the CPU's speed, and
 * against a reference, the time of the methods that did not change. Only the first can see a
 * uniform slowdown, so only it can pass.
 */
#pragma once

#include "gate/series.h"
#include "gate/statistics.h"

enum verdict {
    VERDICT_INCONCLUSIVE,
    VERDICT_PASS,
    VERDICT_REGRESSION,
};

const char *verdict_name(enum verdict verdict);

/* One run. Both arrays are by method, and each adds up to the total. */
struct observation {
    double total;
    double gauge;    /* the CPU's speed, or 0 */
    float *own;      /* what the method is blamed for */
    float *gc_apart; /* the same, with the collector as a method of its own: for the reference */
};

struct dataset {
    const struct observation *runs[SIDE_COUNT];
    size_t counts[SIDE_COUNT]; /* at least one each */
    bool paired;
    bool is_of_memory; /* which the machine's speed does not move */
    size_t method_count;
    double sample; /* what one sample weighs */
};

/* A method's own time in a mean run. */
struct change {
    uint32_t method;
    double time[SIDE_COUNT];
    double p_value; /* two-sided, corrected for the number of methods; 1 if it was not tested */
};

#define SIGNIFICANT_P 0.01

/* Its estimates are of the logarithm of head over base. */
struct assessment {
    double total[SIDE_COUNT]; /* of a mean run */
    struct estimate measured; /* at equal speed of the CPU, if `is_gauged` */
    bool is_gauged;
    bool has_reference;
    struct estimate relative; /* against the reference */
    bool is_normalized;       /* the reference moved no more than the machine's speed can explain */
    double head_scale;        /* what takes the machine's speed out of the head's times, or 1 */
    VEC(struct change) changes; /* worst first; the head's times are scaled */
};

void assessment_init(struct assessment *assessment, const struct dataset *dataset);
void assessment_deinit(struct assessment *assessment);

/* The estimate to quote for a regression: the relative one, which is steadier, if it tells all. */
struct estimate assessment_slowdown(const struct assessment *assessment, double threshold);

/* The one look at runs that are all there will be. `threshold` is a fraction of the base's total.
 */
enum verdict verdict_at_end(const struct assessment *assessment, double threshold);

/* Decides as pairs of runs come in. Begin it with the threshold, and zeroes. */
struct sequential_test {
    double threshold;
    size_t looked_at; /* how many pairs there were at the last look */
};

bool sequential_test_wants_look(const struct sequential_test *test, size_t pairs);

/* Inconclusive means: go on, and when the time is up ask verdict_at_end(). */
enum verdict sequential_test_look(struct sequential_test *test, const struct assessment *assessment,
                                  size_t pairs);

/* Whether to begin another pair, when `done` of them, the warm-up too, took `spent_ns`. */
bool another_pair_fits(size_t done, uint64_t spent_ns, uint64_t limit_ns);
