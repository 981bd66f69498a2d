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
};

struct rates {
    double of[VERDICT_REGRESSION + 1];
    double blamed[METHODS];
};

/* The gauge sees the greater part of the machine's noise. */
static struct observation simulate_run(const struct scenario *scenario, enum side side,
                                       float *times, uint64_t *seed)
{
    double speed = exp(0.08 * random_normal(seed)), unseen = exp(0.04 * random_normal(seed));
    struct observation run = {
        .gauge = scenario->has_no_gauge ? 0 : speed, .own = times, .gc_apart = times};
    for (size_t method = 0; method < METHODS; method++) {
        double cost = costs[method];
        if (side == HEAD)
            cost = (cost + scenario->added[method]) * (1 + scenario->uniform);
        double mean = cost * unseen / pow(speed, 1.5);
        times[method] = (float)fmax(0, round(mean + sqrt(mean) * random_normal(seed)));
        run.total += times[method];
    }
    return run;
}

static enum verdict simulate_check(const struct scenario *scenario, uint64_t *seed,
                                   uint32_t *blamed)
{
    float times[SIDE_COUNT][PAIRS][METHODS];
    struct observation runs[SIDE_COUNT][PAIRS];
    struct sequential_test test = {.threshold = 0.05};
    enum verdict verdict = VERDICT_INCONCLUSIVE;
    for (size_t pairs = 1; pairs <= PAIRS && !verdict; pairs++) {
        for (enum side side = BASE; side < SIDE_COUNT; side++)
            runs[side][pairs - 1] = simulate_run(scenario, side, times[side][pairs - 1], seed);
        struct dataset dataset = {{runs[BASE], runs[HEAD]},
                                  {pairs, pairs},
                                  .paired = true,
                                  .method_count = METHODS,
                                  .sample = 1};
        CLEANUP(assessment_deinit) struct assessment assessment;
        assessment_init(&assessment, &dataset);
        if (sequential_test_wants_look(&test, pairs))
            verdict = sequential_test_look(&test, &assessment, pairs);
        if (!verdict && pairs == PAIRS)
            verdict = verdict_at_end(&assessment, test.threshold);
        *blamed = assessment.changes.items[0].method;
    }
    return verdict;
}

static struct rates simulate(struct scenario scenario, int checks)
{
    struct rates rates = {0};
    uint64_t seed = 2024;
    for (int i = 0; i < checks; i++) {
        uint32_t blamed;
        enum verdict verdict = simulate_check(&scenario, &seed, &blamed);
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
