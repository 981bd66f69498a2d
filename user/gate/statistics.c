#include "gate/statistics.h"

#include <math.h>

#include "base/alloc.h"

#define MAX_TERMS 1000
#define BISECTIONS 100

static const struct estimate unknown = {.error = INFINITY, .freedom = 1};

static double away_from_zero(double value)
{
    return fabs(value) < 1e-300 ? 1e-300 : value;
}

/* The regularised incomplete beta function, as a continued fraction summed by Lentz's method. */
static double incomplete_beta(double x, double a, double b)
{
    if (x <= 0)
        return 0;
    if (x > (a + 1) / (a + b + 2)) /* where the fraction converges slowly */
        return 1 - incomplete_beta(1 - x, b, a);

    double fraction = 1, upper = 1, lower = 0;
    for (int term = 1; term <= MAX_TERMS; term++) {
        double m = floor(term / 2.0);
        double numerator =
            x * (term % 2 ? -(a + m) * (a + b + m) : m * (b - m)) / ((a + term - 1) * (a + term));
        lower = 1 / away_from_zero(1 + numerator * lower);
        upper = away_from_zero(1 + numerator / upper);
        fraction *= upper * lower;
        if (fabs(upper * lower - 1) < 1e-14)
            break;
    }
    return exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log1p(-x)) / (a * fraction);
}

double student_tail(double t, double freedom)
{
    double beyond = incomplete_beta(freedom / (freedom + t * t), freedom / 2, 0.5) / 2;
    return t >= 0 ? beyond : 1 - beyond;
}

double student_quantile(double tail, double freedom)
{
    double low = 0, high = 1e12;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2;
        *(student_tail(middle, freedom) > tail ? &low : &high) = middle;
    }
    return high;
}

static struct estimate mean_of(const double *values, size_t count, double resolution)
{
    struct estimate mean = unknown;
    for (size_t i = 0; i < count; i++)
        mean.value += values[i] / (double)count;
    if (count < 2)
        return mean;
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - mean.value) * (values[i] - mean.value);
    mean.freedom = (double)count - 1;
    mean.error = fmax(sqrt(squares / mean.freedom), resolution) / sqrt((double)count);
    return mean;
}

static double *differences_of(const double *before, const double *after, size_t count)
{
    double *differences = xcalloc(count, sizeof(*differences));
    for (size_t i = 0; i < count; i++)
        differences[i] = after[i] - before[i];
    return differences;
}

struct estimate estimate_paired(const double *before, const double *after, size_t count,
                                double resolution)
{
    AUTO_FREE double *differences = differences_of(before, after, count);
    return mean_of(differences, count, resolution * M_SQRT2);
}

struct estimate estimate_unpaired(const double *before, size_t before_count, const double *after,
                                  size_t after_count, double resolution)
{
    struct estimate one = mean_of(before, before_count, resolution);
    struct estimate other = mean_of(after, after_count, resolution);
    struct estimate difference = {other.value - one.value, hypot(one.error, other.error), 1};
    if (isfinite(difference.error) && difference.error > 0)
        difference.freedom = 1 / (pow(one.error / difference.error, 4) / one.freedom +
                                  pow(other.error / difference.error, 4) / other.freedom);
    return difference;
}

struct estimate estimate_pooled(const double *before, size_t before_count, const double *after,
                                size_t after_count)
{
    struct estimate one = mean_of(before, before_count, 0), other = mean_of(after, after_count, 0);
    double squares = one.error * one.error * (double)before_count * one.freedom +
                     other.error * other.error * (double)after_count * other.freedom;
    double freedom = one.freedom + other.freedom;
    double weight = 1 / (double)before_count + 1 / (double)after_count;
    return (struct estimate){other.value - one.value, sqrt(squares / freedom * weight), freedom};
}

struct estimate estimate_moderated(struct estimate estimate, double expected_error, double freedom)
{
    double squares = estimate.error * estimate.error * estimate.freedom +
                     expected_error * expected_error * freedom;
    estimate.freedom += freedom;
    estimate.error = sqrt(squares / estimate.freedom);
    return estimate;
}

/* Means, and sums of products about them, of covariates x and values y. */
struct moments {
    double x, y;
    double xx, xy, yy;
};

static struct moments moments_of(struct measurements data)
{
    struct moments sums = {.x = mean_of(data.covariates, data.count, 0).value,
                           .y = mean_of(data.values, data.count, 0).value};
    for (size_t i = 0; i < data.count; i++) {
        double x = data.covariates[i] - sums.x, y = data.values[i] - sums.y;
        sums.xx += x * x;
        sums.xy += x * y;
        sums.yy += y * y;
    }
    return sums;
}

/* Where the fitted line has a covariate of zero. `weight` is the variance of `y` for a unit noise.
 */
static struct estimate intercept(struct moments sums, double weight, double freedom,
                                 double resolution)
{
    if (freedom < 1 || sums.xx <= 0)
        return (struct estimate){sums.y, INFINITY, 1};
    double slope = sums.xy / sums.xx;
    double variance = fmax((sums.yy - slope * sums.xy) / freedom, resolution * resolution);
    double error = sqrt(variance * (weight + sums.x * sums.x / sums.xx));
    return (struct estimate){sums.y - slope * sums.x, error, freedom};
}

struct estimate adjust_paired(struct measurements before, struct measurements after,
                              double resolution)
{
    size_t count = before.count;
    AUTO_FREE double *values = differences_of(before.values, after.values, count);
    AUTO_FREE double *covariates = differences_of(before.covariates, after.covariates, count);
    return intercept(moments_of((struct measurements){values, covariates, count}),
                     1 / (double)count, (double)count - 2, resolution * M_SQRT2);
}

struct estimate adjust_unpaired(struct measurements before, struct measurements after,
                                double resolution)
{
    struct moments one = moments_of(before), other = moments_of(after);
    struct moments pooled = {other.x - one.x, other.y - one.y, one.xx + other.xx, one.xy + other.xy,
                             one.yy + other.yy};
    return intercept(pooled, 1 / (double)before.count + 1 / (double)after.count,
                     (double)(before.count + after.count) - 3, resolution);
}

double p_above(struct estimate estimate, double bound)
{
    double excess = estimate.value - bound;
    return student_tail(excess == 0 ? 0 : excess / estimate.error, estimate.freedom);
}

double p_below(struct estimate estimate, double bound)
{
    estimate.value = -estimate.value;
    return p_above(estimate, -bound);
}

double p_nonzero(struct estimate estimate)
{
    estimate.value = fabs(estimate.value);
    return 2 * p_above(estimate, 0);
}

double estimate_margin(struct estimate estimate, double confidence)
{
    return estimate.error * student_quantile((1 - confidence) / 2, estimate.freedom);
}

static int by_value(const void *a, const void *b)
{
    const struct weighted *one = a, *other = b;
    return (one->value > other->value) - (one->value < other->value);
}

static int by_target(const void *a, const void *b)
{
    double one = **(double *const *)a, other = **(double *const *)b;
    return (one > other) - (one < other);
}

void holm_correct(double *p_values, size_t count)
{
    AUTO_FREE double **order = xcalloc(count, sizeof(*order));
    for (size_t i = 0; i < count; i++)
        order[i] = &p_values[i];
    qsort(order, count, sizeof(*order), by_target);
    double floor = 0;
    for (size_t i = 0; i < count; i++)
        floor = *order[i] = fmax(floor, fmin(1, *order[i] * (double)(count - i)));
}

double weighted_median(struct weighted *items, size_t count)
{
    qsort(items, count, sizeof(*items), by_value);
    double left = 0;
    for (size_t i = 0; i < count; i++)
        left += items[i].weight / 2;
    size_t middle = 0;
    for (; middle + 1 < count && left > items[middle].weight; middle++)
        left -= items[middle].weight;
    return items[middle].value;
}
