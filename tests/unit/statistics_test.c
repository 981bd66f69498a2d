#include "gate/statistics.h"

#include "base/alloc.h"
#include "random.h"

#include <criterion/criterion.h>

/* Student's own data (1908): extra hours of sleep under two drugs. R ships them as `sleep`. */
static const double first_drug[] = {0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0};
static const double second_drug[] = {1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4};

Test(statistics, quantiles_are_those_of_the_tables)
{
    static const struct {
        double freedom, tail, t;
    } table[] = {
        {1, 0.05, 6.314},  {1, 0.025, 12.706}, {1, 0.001, 318.309}, {2, 0.01, 6.965},
        {4, 0.005, 4.604}, {5, 0.10, 1.476},   {10, 0.025, 2.228},  {10, 0.001, 4.144},
        {20, 0.05, 1.725}, {30, 0.005, 2.750}, {100, 0.025, 1.984}, {1e6, 0.025, 1.960},
    };
    for (size_t i = 0; i < ARRAY_SIZE(table); i++)
        cr_expect_float_eq(student_quantile(table[i].tail, table[i].freedom), table[i].t, 0.0006,
                           "row %zu", i);
}

/* R's t.test(extra ~ group, data = sleep, var.equal = TRUE) gives t = 1.8608 with 18 degrees. */
Test(statistics, the_pooled_estimate_is_that_of_students_test)
{
    struct estimate pooled = estimate_pooled(first_drug, 10, second_drug, 10);
    cr_expect_float_eq(pooled.value / pooled.error, 1.8608, 0.0001);
    cr_expect_eq(pooled.freedom, 18);
}

Test(statistics, tails_follow_the_closed_forms)
{
    for (int step = -200; step <= 200; step++) {
        double t = step / 4.0;
        cr_expect_float_eq(student_tail(t, 1), 0.5 - atan(t) / M_PI, 1e-12);
        cr_expect_float_eq(student_tail(t, 2), 0.5 - t / (2 * sqrt(2 + t * t)), 1e-12);
    }
    cr_expect_eq(student_tail(INFINITY, 5), 0);
    cr_expect_eq(student_tail(-INFINITY, 5), 1);
}

Test(statistics, the_paired_test_gives_the_published_result)
{
    struct estimate gain = estimate_paired(first_drug, second_drug, 10, 0);
    cr_expect_float_eq(gain.value / gain.error, 4.0621, 1e-4);
    cr_expect_float_eq(p_nonzero(gain), 0.002833, 1e-6);
    cr_expect_float_eq(gain.value - estimate_margin(gain, 0.95), 0.7001142, 1e-6);
    cr_expect_float_eq(p_above(gain, 0) + p_below(gain, 0), 1, 1e-12);
}

Test(statistics, welchs_test_gives_the_published_result)
{
    struct estimate gain = estimate_unpaired(first_drug, 10, second_drug, 10, 0);
    cr_expect_float_eq(gain.value / gain.error, 1.8608, 1e-4);
    cr_expect_float_eq(gain.freedom, 17.776, 1e-3);
    cr_expect_float_eq(p_nonzero(gain), 0.07939, 1e-5);
}

/* The first of Anscombe's four sets (1973), whose line has the intercept 3.0001 +- 1.1247. */
Test(statistics, the_adjusted_difference_is_the_published_intercept)
{
    static const double x[] = {10, 8, 13, 9, 11, 14, 6, 4, 12, 7, 5}, zeroes[11];
    static const double y[] = {8.04, 6.95, 7.58, 8.81, 8.33, 9.96, 7.24, 4.26, 10.84, 4.82, 5.68};
    struct estimate intercept = adjust_paired((struct measurements){zeroes, zeroes, 11},
                                              (struct measurements){y, x, 11}, 0);
    cr_expect_float_eq(intercept.value, 3.0001, 1e-4);
    cr_expect_float_eq(intercept.error, 1.1247, 1e-4);
    cr_expect_float_eq(p_nonzero(intercept), 0.02573, 1e-5);
}

Test(statistics, intervals_cover_the_truth_as_often_as_they_claim)
{
    enum {
        TRIALS = 4000,
        COUNT = 6
    };
    uint64_t seed = 1;
    int covered[4] = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        double values[2][COUNT], speeds[2][COUNT];
        for (int i = 0; i < 2 * COUNT; i++) {
            speeds[i % 2][i / 2] = random_normal(&seed);
            values[i % 2][i / 2] = i % 2 - 2 * speeds[i % 2][i / 2] + random_normal(&seed);
        }
        struct measurements before = {values[0], speeds[0], COUNT};
        struct measurements after = {values[1], speeds[1], COUNT};
        struct estimate all[] = {estimate_paired(values[0], values[1], COUNT, 0),
                                 estimate_unpaired(values[0], COUNT, values[1], COUNT - 1, 0),
                                 adjust_paired(before, after, 0),
                                 adjust_unpaired(before, after, 0)};
        for (size_t i = 0; i < ARRAY_SIZE(all); i++)
            covered[i] += fabs(all[i].value - 1) < estimate_margin(all[i], 0.95);
    }
    for (size_t i = 0; i < ARRAY_SIZE(covered); i++)
        cr_expect_float_eq((double)covered[i] / TRIALS, 0.95, 0.012, "estimator %zu", i);
}

Test(statistics, one_value_or_a_coarse_clock_proves_nothing)
{
    static const double before[] = {3, 3, 3}, after[] = {4, 4, 4};
    cr_expect_float_eq(p_nonzero(estimate_paired(before, after, 1, 0)), 1, 1e-12);
    cr_expect_float_eq(p_nonzero(estimate_unpaired(before, 3, after, 1, 0)), 1, 1e-12);
    cr_expect_gt(p_nonzero(estimate_paired(before, after, 3, 0.5)), 0.1);
    cr_expect_eq(p_nonzero(estimate_paired(before, before, 3, 0)), 1);
}

Test(statistics, holm_steps_down_and_keeps_the_order)
{
    double p[] = {0.01, 0.04, 0.03, 0.005, 0.9}, expected[] = {0.04, 0.09, 0.09, 0.025, 0.9};
    holm_correct(p, ARRAY_SIZE(p));
    for (size_t i = 0; i < ARRAY_SIZE(p); i++)
        cr_expect_float_eq(p[i], expected[i], 1e-12);
}

Test(statistics, the_weighted_median_halves_the_weight)
{
    cr_expect_eq(weighted_median((struct weighted[]){{3, 1}, {1, 1}, {2, 1}}, 3), 2);
    cr_expect_eq(weighted_median((struct weighted[]){{3, 5}, {1, 1}, {2, 3}}, 3), 3);
    cr_expect_eq(weighted_median((struct weighted[]){{7, 1}}, 1), 7);
}
