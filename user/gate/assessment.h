/*
 * Estimates how much slower the head is than the base, in all and in each method.
 *
 * A machine's speed moves a run's total by much more than a regression worth catching, but it moves
 * all methods alike. So the total of runs in turns is measured twice: allowing for the gauge of the
 * CPU's speed, and against a reference, the time of the methods that did not change. Runs that
 * shared a CPU met the same speed, and need neither.
 */
#pragma once

#include "gate/series.h"
#include "gate/statistics.h"

/* One run. The first two arrays are by method, and each adds up to the total. */
struct observation {
    double total;
    double gauge;    /* the CPU's speed, or 0 */
    float *own;      /* what the method is blamed for */
    float *gc_apart; /* the same, with the collector as a method of its own: for the reference */
    float *contexts; /* by endpoint, job or test */
};

struct dataset {
    const struct observation *runs[SIDE_COUNT];
    size_t counts[SIDE_COUNT]; /* at least one each */
    bool paired;
    bool together;     /* each pair shared a CPU */
    bool is_of_memory; /* which the machine's speed does not move */
    size_t method_count;
    size_t context_count;
    double sample; /* what one sample weighs */
};

/* A method's own time in a mean run, or a context's. */
struct change {
    uint32_t id;
    double time[SIDE_COUNT];
    double error;   /* of the difference; 0 if it was not tested */
    double p_value; /* two-sided, corrected for the number of methods; 1 if it was not tested */
};

typedef VEC(struct change) change_list;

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
    change_list changes;      /* of methods, worst first; the head's times are scaled */
    change_list contexts;     /* the same */
};

void assessment_init(struct assessment *assessment, const struct dataset *dataset);
void assessment_deinit(struct assessment *assessment);

/* The estimate to quote for a regression: the relative one, which is steadier, if it tells all. */
struct estimate assessment_slowdown(const struct assessment *assessment, double threshold);
