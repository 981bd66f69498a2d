#include "gate/figure.h"

#include <math.h>

#define CONFIDENCE 0.95

static double margin_of(struct estimate estimate)
{
    return isfinite(estimate.error) ? estimate_margin(estimate, CONFIDENCE) : NAN;
}

struct figure figure_of_ratio(const struct comparison *comparison, struct estimate ratio)
{
    const double *total = comparison->assessment.total;
    double margin = margin_of(ratio);
    return (struct figure){comparison_view(comparison)->total.unit,
                           total[BASE],
                           total[HEAD],
                           expm1(ratio.value),
                           expm1(ratio.value - margin),
                           expm1(ratio.value + margin)};
}

struct figure figure_of_outcome(const struct outcome *outcome)
{
    const struct assessment *assessment = &outcome->comparison.assessment;
    struct figure figure = figure_of_ratio(
        &outcome->comparison, outcome->own_verdict == VERDICT_REGRESSION
                                  ? assessment_slowdown(assessment, outcome->thresholds.own)
                                  : assessment->measured);
    figure.head = figure.head > 0 ? figure.base * (1 + figure.change) : 0;
    return figure;
}

struct figure figure_of_measure(const struct comparison *comparison, enum measure_id id)
{
    if (id == comparison_own_measure(comparison))
        return figure_of_ratio(comparison, comparison->assessment.measured);
    const struct measure *measure = &comparison->measures[id];
    double base = measure->mean[BASE], rise = measure->rise.value;
    double margin = margin_of(measure->rise);
    base = base == 0 && rise == 0 ? 1 : base;
    return (struct figure){measure_kind(id)->is_count ? UNIT_ITEMS : UNIT_NANOSECONDS,
                           measure->mean[BASE],
                           measure->mean[HEAD],
                           rise / base,
                           fmax((rise - margin) / base, isnan(margin) ? NAN : -1),
                           (rise + margin) / base};
}

struct formatted format_amount(enum unit unit, double amount, bool sign)
{
    uint64_t size = (uint64_t)fmin(fabs(amount) + 0.5, 0x1p63);
    const char *prefix = amount < 0 ? "-" : sign ? "+" : "";
    struct formatted text = {"0"};
    if (size)
        snprintf(text.text, sizeof(text.text), "%s%.30s", prefix,
                 (unit == UNIT_ITEMS ? format_count(size) : format_in_unit(unit, size)).text);
    return text;
}

struct formatted format_growth(double fraction)
{
    struct formatted text = {"0.0%"};
    if (fabs(fraction) >= 0.0005)
        snprintf(text.text, sizeof(text.text), "%+.*f%%", fabs(fraction) < 1, 100 * fraction);
    return text;
}
