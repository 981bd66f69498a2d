#include "gate/outcome.h"

#include <math.h>

#include "base/nanoseconds.h"

/* Waits that grew by less than either of these are not worth a warning. */
#define MIN_LONGER_WAIT_NS (20 * NS_PER_MS)
#define MIN_LONGER_WAIT_SHARE 0.02

/* A count that has no threshold is explained if it rose by this share. */
#define MIN_EXPLAINED_RISE 0.005

void outcome_deinit(struct outcome *outcome)
{
    for (enum measure_id id = 0; id < MEASURE_COUNT; id++)
        rise_list_deinit(&outcome->rises[id]);
    comparison_deinit(&outcome->comparison);
    budgets_deinit(&outcome->budgets);
}

static enum verdict worse(enum verdict one, enum verdict other)
{
    return one == VERDICT_PASS || other == VERDICT_REGRESSION ? other : one;
}

enum verdict outcome_verdict_so_far(const struct outcome *outcome)
{
    enum verdict verdict = outcome->own_verdict;
    for (enum measure_id id = 0; id < MEASURE_COUNT; id++)
        verdict = outcome->thresholds.has[id] ? worse(verdict, outcome->verdicts[id]) : verdict;
    return verdict;
}

static bool is_blocked_longer(const struct outcome *outcome)
{
    const struct measure *measures = outcome->comparison.measures;
    double share = fmin(outcome->thresholds.own, MIN_LONGER_WAIT_SHARE);
    return measures[MEASURE_ELAPSED].is_known &&
           measure_has_risen(
               &measures[MEASURE_WAITING],
               fmax(MIN_LONGER_WAIT_NS, share * measures[MEASURE_ELAPSED].mean[BASE]));
}

bool outcome_waits_longer(const struct outcome *outcome)
{
    return outcome_has_base(outcome) && comparison_knows_noise(&outcome->comparison) &&
           comparison_own_measure(&outcome->comparison) == MEASURE_CPU &&
           outcome->verdicts[MEASURE_ELAPSED] == VERDICT_INCONCLUSIVE && is_blocked_longer(outcome);
}

bool outcome_has_rise(const struct outcome *outcome, enum measure_id id)
{
    const struct measure *measure = &outcome->comparison.measures[id];
    if (id == MEASURE_WAITING)
        return is_blocked_longer(outcome);
    if (id == MEASURE_GC)
        return measure_has_risen(measure, MIN_PART_OF_THRESHOLD * outcome->thresholds.own *
                                              outcome->comparison.measures[MEASURE_CPU].mean[BASE]);
    return measure->is_known && id != comparison_own_measure(&outcome->comparison) &&
           (outcome->verdicts[id] == VERDICT_REGRESSION ||
            measure_has_risen(measure, MIN_EXPLAINED_RISE * measure->mean[BASE]));
}

bool outcome_has_gc_noise(const struct outcome *outcome)
{
    return outcome->own_verdict == VERDICT_INCONCLUSIVE &&
           comparison_own_measure(&outcome->comparison) == MEASURE_CPU &&
           outcome->comparison.measures[MEASURE_GC].explains_noise;
}

void outcome_conclude(struct outcome *outcome)
{
    enum verdict verdict = outcome_verdict_so_far(outcome);
    bool is_incomplete = series_gaps(&outcome->series[favoured_side(verdict)]);
    outcome->verdict = is_incomplete ? VERDICT_INCONCLUSIVE : verdict;
    outcome->withheld = is_incomplete ? verdict : VERDICT_INCONCLUSIVE;
}

enum verdict outcome_verdict(const struct outcome *outcome)
{
    if (outcome_has_no_runs(outcome))
        return VERDICT_INCONCLUSIVE;
    enum verdict verdict = outcome_has_base(outcome) ? outcome->verdict : VERDICT_PASS;
    vec_for_each (budget, &outcome->budgets)
        verdict = worse(verdict, budget->verdict);
    return verdict;
}
