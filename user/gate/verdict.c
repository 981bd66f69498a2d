#include "gate/verdict.h"

#include <math.h>

/* The chances of a wrong answer: in all early looks together, and in the last. */
#define EARLY_FALSE_ALARM 0.002
#define LAST_FALSE_ALARM 0.002
#define FALSE_PASS 0.05
#define EARLY_FALSE_PASS 0.005
#define EARLY_FALSE_PASS_OF_STEADY 0.025

/* How firmly the measured total must agree with a regression that the reference shows. */
#define EARLY_AGREEMENT 0.05
#define LAST_AGREEMENT 0.25

/* An early look also waits until the effect is this clear of the threshold. */
#define EARLY_CLEARANCE 0.05

#define FIRST_LOOK 5

/* A method that had caused a rise of so many of its standard errors would have stood out. */
#define ERRORS_TO_STAND_OUT 5

/* In standard errors: what the last look takes to pass and to fail, and a margin for bad luck. */
#define ERRORS_TO_PASS 2.0
#define ERRORS_TO_FAIL 2.9
#define ERRORS_OF_MARGIN 0.85

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {[VERDICT_INCONCLUSIVE] = "inconclusive",
                                        [VERDICT_PASS] = "pass",
                                        [VERDICT_REGRESSION] = "regression"};
    return names[verdict];
}

static bool has_grown(struct estimate growth, double limit, struct significance levels)
{
    return p_above(growth, 0) < levels.alarm && p_above(growth, limit) < levels.clearance;
}

static bool has_slower_method(const struct assessment *assessment)
{
    vec_for_each (change, &assessment->changes)
        if (change->time[HEAD] > change->time[BASE] && change->p_value < SIGNIFICANT_P)
            return true;
    return false;
}

static bool knows_whom_to_blame(const struct assessment *assessment)
{
    double rise = assessment->total[HEAD] - assessment->total[BASE], noise = 0;
    vec_for_each (change, &assessment->changes)
        noise = fmax(noise, change->error);
    return rise > ERRORS_TO_STAND_OUT * noise ||
           assessment->changes.items[0].p_value < SIGNIFICANT_P;
}

/* Without agreement, the reference would turn a gain in most methods into a loss in the rest. */
enum verdict verdict_of(const struct assessment *assessment, double threshold,
                        struct significance levels)
{
    double limit = log1p(threshold);
    if (p_below(assessment->measured, limit) < levels.pass)
        return VERDICT_PASS;
    if (has_grown(assessment->measured, limit, levels) &&
        (!levels.awaits_method || knows_whom_to_blame(assessment)))
        return VERDICT_REGRESSION;
    if (assessment->has_reference && has_grown(assessment->relative, limit, levels) &&
        has_slower_method(assessment) && p_above(assessment->measured, 0) < levels.agreement)
        return VERDICT_REGRESSION;
    return VERDICT_INCONCLUSIVE;
}

static size_t first_look(const struct sequential_test *test)
{
    return test->is_steady ? FIRST_LOOK_AT_STEADY : FIRST_LOOK;
}

static double early_false_pass(const struct sequential_test *test)
{
    return test->is_steady ? EARLY_FALSE_PASS_OF_STEADY : EARLY_FALSE_PASS;
}

/* A look takes time, and after many pairs one more tells little. */
bool sequential_test_wants_look(const struct sequential_test *test, size_t pairs)
{
    return pairs >= first_look(test) && pairs > test->looked_at + test->looked_at / 16;
}

/* By pair n, all but (first - 1) / n of the early chances is spent, however long it goes on. */
struct significance sequential_test_look(struct sequential_test *test, size_t pairs)
{
    double unlooked = (double)first_look(test) - 1;
    double before = test->looked_at ? (double)test->looked_at : unlooked;
    double part = unlooked * (1 / before - 1 / (double)pairs);
    test->looked_at = pairs;
    return (struct significance){EARLY_FALSE_ALARM * part, early_false_pass(test) * part,
                                 EARLY_AGREEMENT, EARLY_CLEARANCE, test->awaits_method};
}

struct significance sequential_test_last_look(const struct sequential_test *test)
{
    return (struct significance){LAST_FALSE_ALARM, FALSE_PASS - early_false_pass(test),
                                 LAST_AGREEMENT, 0.5, false};
}

bool another_round_fits(size_t done, uint64_t spent_ns, uint64_t limit_ns)
{
    return spent_ns + spent_ns / done <= limit_ns;
}

double runs_needed(struct estimate rise, double limit)
{
    double truth = p_nonzero(rise) < FALSE_PASS ? rise.value : 0;
    double error = truth < limit ? (limit - truth) / (ERRORS_TO_PASS + ERRORS_OF_MARGIN)
                                 : truth / (ERRORS_TO_FAIL + ERRORS_OF_MARGIN);
    return pow(rise.error / error, 2);
}
