#include "gate/outcome.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

/* Time that is missing from the head could make a pass, and from the base a regression. */
static enum side favoured_side(enum verdict verdict)
{
    return verdict == VERDICT_PASS ? HEAD : BASE;
}

void outcome_conclude(struct outcome *outcome, enum verdict verdict)
{
    bool is_incomplete = series_gaps(&outcome->series[favoured_side(verdict)]);
    outcome->verdict = is_incomplete ? VERDICT_INCONCLUSIVE : verdict;
    outcome->withheld = is_incomplete ? verdict : VERDICT_INCONCLUSIVE;
}

enum verdict outcome_verdict(const struct outcome *outcome)
{
    if (outcome_has_no_runs(outcome))
        return VERDICT_INCONCLUSIVE;
    if (outcome->verdict == VERDICT_REGRESSION ||
        budgets_count(&outcome->budgets, VERDICT_REGRESSION))
        return VERDICT_REGRESSION;
    if (budgets_count(&outcome->budgets, VERDICT_INCONCLUSIVE))
        return VERDICT_INCONCLUSIVE;
    return outcome_has_base(outcome) ? outcome->verdict : VERDICT_PASS;
}

struct formatted format_amount(const struct outcome *outcome, double amount, bool sign)
{
    uint64_t size = (uint64_t)fmin(fabs(amount) + 0.5, 0x1p63);
    const char *prefix = amount < 0 ? "-" : sign ? "+" : "";
    enum unit unit = comparison_view(&outcome->comparison)->total.unit;
    struct formatted text = {"0"};
    if (size)
        snprintf(text.text, sizeof(text.text), "%s%.30s", prefix,
                 (unit == UNIT_ITEMS ? format_count(size) : format_in_unit(unit, size)).text);
    return text;
}

struct formatted format_growth(double fraction)
{
    struct formatted text;
    snprintf(text.text, sizeof(text.text), "%+.*f%%", fabs(fraction) < 1, 100 * fraction);
    return text;
}

char *describe_comparison(const struct outcome *outcome)
{
    const struct assessment *assessment = &outcome->comparison.assessment;
    double percent = 100 * outcome->threshold;
    if (outcome_has_no_runs(outcome))
        return xstrdup("Inconclusive: the time was up before the warm-up and one run had ended. "
                       "Raise --max-time, or run less.");
    if (!comparison_knows_noise(&outcome->comparison))
        return xasprintf(
            "%sWith one run %s, rbpf cannot judge noise: any of this may be chance. %s.",
            outcome->is_gate ? "Inconclusive. " : "",
            outcome->series[BASE].runs.count == outcome->series[HEAD].runs.count ? "a side"
                                                                                 : "on one side",
            outcome->is_gate ? "Raise --max-time"
            : view_is_of_time(comparison_view(&outcome->comparison))
                ? "Compare folders of runs, or use 'rbpf check'"
                : "Compare folders of runs");
    enum side side = favoured_side(outcome->withheld);
    if (outcome->withheld != VERDICT_INCONCLUSIVE)
        return xasprintf("Inconclusive: it looks like a %s, but the %s is incomplete: %s.",
                         verdict_name(outcome->withheld), side_name(side),
                         series_describe_gap(&outcome->series[side]));
    bool is_time = view_is_of_time(comparison_view(&outcome->comparison));
    const char *rise = is_time ? "slowdown" : "rise";
    if (outcome->verdict == VERDICT_PASS)
        return xasprintf("Pass: a %s of %g%% or more is ruled out.", rise, percent);
    if (outcome->verdict == VERDICT_REGRESSION)
        return xasprintf("Regression: the head %s %.1f%% %s, and the threshold is %g%%.",
                         is_time ? "is" : "has",
                         100 * expm1(assessment_slowdown(assessment, outcome->threshold).value),
                         is_time ? "slower" : "more", percent);
    return xasprintf("Inconclusive: a %s of %g%% is neither shown nor ruled out. %s.", rise,
                     percent,
                     outcome->is_gate ? "Raise --max-time or --threshold" : "Record more runs");
}
