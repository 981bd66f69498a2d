/* Whole checks, with all their looks, on a simulated machine. */
#include "gate/verdict.h"

#include "random.h"

#include <criterion/criterion.h>

enum {
    METHODS = 16,
    PAIRS = 28,
};

/* In samples a run. The last method is in the head alone, if at all. */
static const double costs[METHODS] = {200, 150, 120, 100, 90, 80, 70, 50, 40, 30, 25, 20, 15, 5, 5};

struct scenario {
    double added[METHODS]; /* to each method of the head */
    double uniform;        /* a fraction, added to all of them */
    bool has_no_gauge;
    bool together;
    double threshold; /* if not 5% */
};

struct rates {
    double of[VERDICT_REGRESSION + 1];
    double blamed[METHODS];
    double covered; /* the interval has the truth */
};

static double cost_of(const struct scenario *scenario, enum side side, size_t method)
{
    return side == BASE ? costs[method]
                        : (costs[method] + scenario->added[method]) * (1 + scenario->uniform);
}

/* The gauge sees the greater part of the machine's noise. */
static struct observation simulate_run(const struct scenario *scenario, enum side side,
                                       float *times, uint64_t *seed)
{
    double speed = exp(0.08 * random_normal(seed)), unseen = exp(0.04 * random_normal(seed));
    struct observation run = {
        .gauge = scenario->has_no_gauge ? 0 : speed, .own = times, .gc_apart = times};
    for (size_t method = 0; method < METHODS; method++) {
        double mean = cost_of(scenario, side, method) * unseen / pow(speed, 1.5);
        times[method] = (float)fmax(0, round(mean + sqrt(mean) * random_normal(seed)));
        run.total += times[method];
    }
    return run;
}

/* Both runs of a pair meet one speed. The total is counted, and only its division is sampled. */
static struct observation simulate_shared_run(const struct scenario *scenario, enum side side,
                                              double speed, float *times, uint64_t *seed)
{
    struct observation run = {.own = times, .gc_apart = times};
    double own_speed = speed * exp(0.006 * random_normal(seed)), sampled = 0;
    for (size_t method = 0; method < METHODS; method++) {
        double mean = cost_of(scenario, side, method) / own_speed;
        times[method] = (float)fmax(0, round(mean + sqrt(mean) * random_normal(seed)));
        sampled += times[method];
        run.total += mean;
    }
    for (size_t method = 0; method < METHODS; method++)
        times[method] *= (float)(run.total / sampled);
    return run;
}

static bool covers_truth(const struct scenario *scenario, struct estimate measured)
{
    double totals[SIDE_COUNT] = {0};
    for (size_t method = 0; method < METHODS; method++)
        for (enum side side = BASE; side < SIDE_COUNT; side++)
            totals[side] += cost_of(scenario, side, method);
    return fabs(measured.value - log(totals[HEAD] / totals[BASE])) <=
           estimate_margin(measured, 0.95);
}

static enum verdict simulate_check(const struct scenario *scenario, uint64_t *seed,
                                   uint32_t *blamed, bool *is_covered)
{
    float times[SIDE_COUNT][PAIRS][METHODS];
    struct observation runs[SIDE_COUNT][PAIRS];
    struct sequential_test test = {scenario->together, scenario->together, 0};
    double threshold = scenario->threshold > 0 ? scenario->threshold : 0.05;
    enum verdict verdict = VERDICT_INCONCLUSIVE;
    for (size_t pairs = 1; pairs <= PAIRS && !verdict; pairs++) {
        double speed = scenario->together ? exp(0.15 * random_normal(seed)) : 0;
        for (enum side side = BASE; side < SIDE_COUNT; side++)
            runs[side][pairs - 1] =
                scenario->together
                    ? simulate_shared_run(scenario, side, speed, times[side][pairs - 1], seed)
                    : simulate_run(scenario, side, times[side][pairs - 1], seed);
        struct dataset dataset = {{runs[BASE], runs[HEAD]}, {pairs, pairs},
                                  .paired = true,           .together = scenario->together,
                                  .method_count = METHODS,  .sample = 1};
        CLEANUP(assessment_deinit) struct assessment assessment;
        assessment_init(&assessment, &dataset);
        if (sequential_test_wants_look(&test, pairs))
            verdict = verdict_of(&assessment, threshold, sequential_test_look(&test, pairs));
        if (!verdict && pairs == PAIRS)
            verdict = verdict_of(&assessment, threshold, sequential_test_last_look(&test));
        if (verdict || pairs == PAIRS)
            *is_covered = covers_truth(scenario, assessment.measured);
        *blamed = assessment.changes.items[0].id;
    }
    return verdict;
}

static struct rates simulate(struct scenario scenario, int checks)
{
    struct rates rates = {0};
    uint64_t seed = 2024;
    for (int i = 0; i < checks; i++) {
        uint32_t blamed;
        bool is_covered = false;
        enum verdict verdict = simulate_check(&scenario, &seed, &blamed, &is_covered);
        rates.covered += is_covered ? 1.0 / checks : 0;
        rates.of[verdict] += 1.0 / checks;
        rates.blamed[blamed] += verdict == VERDICT_REGRESSION ? 1.0 / checks : 0;
    }
    return rates;
}

Test(verdict, identical_code_passes)
{
    struct rates rates = simulate((struct scenario){0}, 500);
    cr_expect_leq(rates.of[VERDICT_REGRESSION], 0.01);
    cr_expect_geq(rates.of[VERDICT_PASS], 0.9);
}

Test(verdict, without_a_gauge_it_is_less_often_sure_but_no_more_often_wrong)
{
    struct rates rates = simulate((struct scenario){.has_no_gauge = true}, 1000);
    cr_expect_leq(rates.of[VERDICT_REGRESSION], 0.01);
    cr_expect_geq(rates.of[VERDICT_INCONCLUSIVE], 0.3);
}

Test(verdict, a_method_that_adds_a_tenth_is_named)
{
    cr_expect_geq(simulate((struct scenario){.added[7] = 100}, 300).blamed[7], 0.99);
    cr_expect_geq(simulate((struct scenario){.added[METHODS - 1] = 100}, 300).blamed[METHODS - 1],
                  0.99);
}

Test(verdict, a_sure_change_below_the_threshold_is_no_regression)
{
    cr_expect_leq(simulate((struct scenario){.added[12] = 20}, 300).of[VERDICT_REGRESSION], 0.01);
}

Test(verdict, a_slowdown_of_everything_is_caught)
{
    cr_expect_geq(simulate((struct scenario){.uniform = 0.1}, 300).of[VERDICT_REGRESSION], 0.95);
}

Test(verdict, a_slowdown_just_at_the_threshold_passes_about_one_time_in_twenty)
{
    cr_expect_leq(simulate((struct scenario){.uniform = 0.05}, 1000).of[VERDICT_PASS], 0.065);
}

Test(verdict, moved_work_is_no_regression)
{
    struct scenario renamed = {.added = {[0] = -200, [METHODS - 1] = 200}};
    struct scenario gathered = {.added = {[8] = -40, -30, -25, -20, -15, -5, -5, 140}};
    cr_expect_leq(simulate(renamed, 300).of[VERDICT_REGRESSION], 0.01);
    cr_expect_leq(simulate(gathered, 300).of[VERDICT_REGRESSION], 0.01);
}

Test(verdict, a_gain_in_most_methods_is_no_loss_in_the_rest)
{
    struct scenario faster = {.added = {-40, -30, -24, -20, -18}};
    cr_expect_geq(simulate(faster, 300).of[VERDICT_PASS], 0.99);
}

Test(verdict, together_identical_code_passes_and_raises_no_alarm_at_one_percent)
{
    struct rates usual = simulate((struct scenario){.together = true}, 500);
    cr_expect_geq(usual.of[VERDICT_PASS], 0.999);
    cr_expect_geq(usual.covered, 0.92, "%g", usual.covered);
    struct rates strict = simulate((struct scenario){.together = true, .threshold = 0.01}, 1000);
    cr_expect_leq(strict.of[VERDICT_REGRESSION], 0.003);
    cr_expect_geq(strict.covered, 0.92, "%g", strict.covered);
}

Test(verdict, together_two_percent_are_caught_and_their_method_is_named)
{
    struct rates uniform =
        simulate((struct scenario){.together = true, .threshold = 0.01, .uniform = 0.02}, 300);
    cr_expect_geq(uniform.of[VERDICT_REGRESSION], 0.99);
    cr_expect_geq(uniform.covered, 0.92, "%g", uniform.covered);
    struct rates one =
        simulate((struct scenario){.together = true, .threshold = 0.01, .added[7] = 20}, 300);
    cr_expect_geq(one.blamed[7], 0.95, "%g", one.blamed[7]);
    cr_expect_geq(one.covered, 0.92, "%g", one.covered);
}

Test(verdict, together_a_slowdown_just_at_the_threshold_passes_at_most_one_time_in_twenty)
{
    struct scenario at = {.together = true, .uniform = 0.05};
    cr_expect_leq(simulate(at, 1000).of[VERDICT_PASS], 0.05);
}

Test(verdict, the_runs_said_to_be_needed_would_decide)
{
    struct estimate wide = {.value = 0.01, .error = 0.04, .freedom = 20};
    double factor = runs_needed(wide, 0.05);
    struct assessment later = {.measured = {0, wide.error / sqrt(factor), wide.freedom * factor}};
    struct sequential_test test = {0};
    cr_expect_eq(verdict_of(&later, expm1(0.05), sequential_test_last_look(&test)), VERDICT_PASS);
    later.measured.error *= 2;
    cr_expect_eq(verdict_of(&later, expm1(0.05), sequential_test_last_look(&test)),
                 VERDICT_INCONCLUSIVE);
}
