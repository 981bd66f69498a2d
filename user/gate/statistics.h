/* Student's t, and the little else that comparing two sets of runs takes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The chance that Student's t exceeds `t`. */
double student_tail(double t, double freedom);

/* The t that is exceeded with the chance `tail`, which is at most a half. */
double student_quantile(double tail, double freedom);

/* A difference of means. With too few values to tell, its error is infinite. */
struct estimate {
    double value;
    double error; /* the standard error */
    double freedom;
};

/*
 * Each estimates the mean of `after` less that of `before`; the second is Welch's. `resolution` is
 * the least deviation that a value is taken to have, so that values which merely round to the same
 * number prove nothing.
 */
struct estimate estimate_paired(const double *before, const double *after, size_t count,
                                double resolution);
struct estimate estimate_unpaired(const double *before, size_t before_count, const double *after,
                                  size_t after_count, double resolution);

/* As the second, for two sets that vary alike. */
struct estimate estimate_pooled(const double *before, size_t before_count, const double *after,
                                size_t after_count);

/* Blends the error with one that is expected, and is worth `freedom` degrees of freedom. */
struct estimate estimate_moderated(struct estimate estimate, double expected_error, double freedom);

/*
 * The first two again, by analysis of covariance: the difference that there would be if the
 * `covariates` were equal. The slope is fitted to the values, so a useless covariate costs one
 * degree of freedom.
 */
struct measurements {
    const double *values;
    const double *covariates;
    size_t count;
};

struct estimate adjust_paired(struct measurements before, struct measurements after,
                              double resolution);
struct estimate adjust_unpaired(struct measurements before, struct measurements after,
                                double resolution);

/* One-sided p-values, for the claims that the truth is above and below `bound`. */
double p_above(struct estimate estimate, double bound);
double p_below(struct estimate estimate, double bound);

/* Two-sided, for the claim that it is not zero. */
double p_nonzero(struct estimate estimate);

/* Half the width of the two-sided interval with a `confidence` such as 0.95. */
double estimate_margin(struct estimate estimate, double confidence);

/* Corrects p-values for their number, in place, by Holm's method. */
void holm_correct(double *p_values, size_t count);

struct weighted {
    double value;
    double weight;
};

/* Sorts the items, of which there is at least one. */
double weighted_median(struct weighted *items, size_t count);
