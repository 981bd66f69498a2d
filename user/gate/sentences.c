#include "gate/sentences.h"

#include <math.h>

#include "base/nanoseconds.h"
#include "base/text.h"
#include "gate/figure.h"

/* In place of a measure. */
#define OWN_METRIC MEASURE_COUNT

#define MIN_TIME_FACTOR 1.5
#define MAX_ADVISED_NS (3600 * NS_PER_S)

/* A correction of less than this would not show in the figures. */
#define MIN_TOLD_CORRECTION 0.005

#define GC_ADVICE                                                                                  \
    " The runs differ mostly in garbage collection, as when only some have a major GC. To steady " \
    "it, boot under GC.disable, and call GC.enable and GC.start before the part that --when "      \
    "marks."

/* The first that has the verdict of them all. */
static enum measure_id deciding_measure(const struct outcome *outcome)
{
    enum verdict verdict = outcome_verdict_so_far(outcome);
    for (enum measure_id id = 0; outcome->own_verdict != verdict && id < MEASURE_COUNT; id++)
        if (outcome->thresholds.has[id] && outcome->verdicts[id] == verdict)
            return id;
    return OWN_METRIC;
}

static const char *words_for(const struct outcome *outcome, enum measure_id id)
{
    const struct view *view = comparison_view(&outcome->comparison);
    id = id == OWN_METRIC ? comparison_own_measure(&outcome->comparison) : id;
    if (id != OWN_METRIC)
        return measure_kind(id)->words;
    return view_is_of_time(view) && view->profile->mode == MODE_WALL ? "wall time" : "the total";
}

static struct figure figure_for(const struct outcome *outcome, enum measure_id id)
{
    return id == OWN_METRIC ? figure_of_outcome(outcome)
                            : figure_of_measure(&outcome->comparison, id);
}

static double percent_allowed(const struct outcome *outcome, enum measure_id id)
{
    return 100 * (id == OWN_METRIC ? outcome->thresholds.own : outcome->thresholds.of[id]);
}

static bool is_time(const struct outcome *outcome, enum measure_id id)
{
    return id == OWN_METRIC ? view_is_of_time(comparison_view(&outcome->comparison))
                            : !measure_kind(id)->is_count;
}

static char *describe_interval(struct figure figure)
{
    return xasprintf("(95%% interval: %s to %s)", format_growth(figure.low).text,
                     format_growth(figure.high).text);
}

/* Whether its two amounts say more than a share and an interval would. */
static bool is_exact(struct figure figure)
{
    return !isfinite(figure.change) || figure.low == figure.high;
}

static char *describe_change(const struct outcome *outcome, enum measure_id id)
{
    struct figure figure = figure_for(outcome, id);
    AUTO_FREE char *interval = describe_interval(figure);
    if (is_exact(figure))
        return xasprintf("%s went from %s to %s", words_for(outcome, id),
                         format_amount(figure.unit, figure.base, false).text,
                         format_amount(figure.unit, figure.head, false).text);
    return xasprintf("%s changed by %s %s", words_for(outcome, id),
                     format_growth(figure.change).text, interval);
}

static char *describe_rise(const struct outcome *outcome, enum measure_id id)
{
    struct figure figure = figure_for(outcome, id);
    AUTO_FREE char *interval = describe_interval(figure);
    enum measure_id counted = id == OWN_METRIC ? comparison_own_measure(&outcome->comparison) : id;
    if (is_time(outcome, id))
        return xasprintf("the head is %.1f%% slower in %s %s", 100 * figure.change,
                         words_for(outcome, id), interval);
    if (is_exact(figure))
        return describe_change(outcome, id);
    return xasprintf("the head has %.1f%% more %s %s", 100 * figure.change,
                     counted == OWN_METRIC ? "in all" : measure_kind(counted)->name, interval);
}

static char *describe_regression(const struct outcome *outcome, enum measure_id id)
{
    AUTO_FREE char *rise = describe_rise(outcome, id);
    return xasprintf("Regression: %s, and the threshold is %g%%.", rise,
                     percent_allowed(outcome, id));
}

static char *describe_pass(const struct outcome *outcome)
{
    bool has_others = false;
    for (enum measure_id id = 0; id < MEASURE_COUNT; id++)
        has_others |= outcome->thresholds.has[id];
    AUTO_FREE char *change = describe_change(outcome, OWN_METRIC);
    return xasprintf("Pass: %s, so a rise of %g%% or more is ruled out.%s%s", change,
                     percent_allowed(outcome, OWN_METRIC),
                     has_others ? " The other thresholds hold too." : "",
                     outcome_waits_longer(outcome) ? " But the head waits longer." : "");
}

static double factor_needed(const struct outcome *outcome)
{
    const struct comparison *comparison = &outcome->comparison;
    double factor = MIN_TIME_FACTOR;
    if (outcome->own_verdict == VERDICT_INCONCLUSIVE)
        factor = fmax(factor,
                      runs_needed(comparison->assessment.measured, log1p(outcome->thresholds.own)));
    for (enum measure_id id = 0; id < MEASURE_COUNT; id++) {
        const struct measure *measure = &comparison->measures[id];
        struct estimate rise = measure_cautious_rise(measure);
        if (outcome->thresholds.has[id] && outcome->verdicts[id] == VERDICT_INCONCLUSIVE)
            factor = fmax(
                factor, runs_needed(rise, measure_limit(measure, id, outcome->thresholds.of[id])));
    }
    return factor;
}

/* With too few pairs to judge the noise, it is the time that the first look would take. */
uint64_t outcome_time_needed_ns(const struct outcome *outcome)
{
    if (!outcome->is_gate || !outcome_has_base(outcome) ||
        outcome_verdict_so_far(outcome) != VERDICT_INCONCLUSIVE)
        return 0;
    double factor = comparison_knows_noise(&outcome->comparison) ? factor_needed(outcome)
                                                                 : FIRST_LOOK_AT_STEADY;
    double ns = (double)outcome->spent_ns * factor;
    double step = ns > 90.0 * NS_PER_S ? 60.0 * NS_PER_S : 5.0 * NS_PER_S;
    return ns <= MAX_ADVISED_NS ? (uint64_t)(ceil(ns / step) * step) : 0;
}

static char *advise(const struct outcome *outcome)
{
    if (!outcome->is_gate) {
        double runs = factor_needed(outcome) * (double)outcome->series[HEAD].runs.count;
        return runs <= SERIES_MAX_RUNS
                   ? xasprintf("A verdict would take about %.0f runs a side.", ceil(runs))
                   : xstrdup("It is too near the threshold for more runs to tell.");
    }
    bool could_share = !outcome->together && outcome->series[HEAD].profile.mode != MODE_WALL;
    const char *together =
        could_share ? " With --together it takes far less, if the commands can run at once." : "";
    uint64_t seconds = outcome_time_needed_ns(outcome) / NS_PER_S;
    if (!seconds)
        return xasprintf("A verdict would take over an hour: raise --threshold.%s", together);
    bool in_minutes = seconds % 60 == 0 && seconds > 60;
    return xasprintf("A verdict would take %s %lu %s: raise --max-time.%s",
                     comparison_knows_noise(&outcome->comparison) ? "about" : "at least",
                     in_minutes ? seconds / 60 : seconds, in_minutes ? "minutes" : "seconds",
                     together);
}

static char *describe_single_run(const struct outcome *outcome)
{
    AUTO_FREE char *advice = outcome->is_gate ? advise(outcome)
                             : is_time(outcome, OWN_METRIC)
                                 ? xstrdup("Compare folders of runs, or use 'rbpf check'.")
                                 : xstrdup("Compare folders of runs.");
    return xasprintf("%sWith one run %s, rbpf cannot judge noise: any of this may be chance. %s",
                     outcome->is_gate ? "Inconclusive. " : "",
                     outcome->series[BASE].runs.count == outcome->series[HEAD].runs.count
                         ? "a side"
                         : "on one side",
                     advice);
}

char *describe_comparison(const struct outcome *outcome)
{
    if (outcome_has_no_runs(outcome))
        return xasprintf(
            "Inconclusive: the time was up before the warm-up and one run had ended. "
            "Raise --max-time, or run less.%s",
            outcome->together ? " If one command waits for the other, leave out --together." : "");
    if (!comparison_knows_noise(&outcome->comparison))
        return describe_single_run(outcome);
    enum side side = favoured_side(outcome->withheld);
    if (outcome->withheld != VERDICT_INCONCLUSIVE)
        return xasprintf("Inconclusive: it looks like a %s, but the %s is incomplete: %s.",
                         verdict_name(outcome->withheld), side_name(side),
                         series_describe_gap(&outcome->series[side]));
    if (outcome->verdict == VERDICT_PASS)
        return describe_pass(outcome);
    enum measure_id id = deciding_measure(outcome);
    if (outcome->verdict == VERDICT_REGRESSION)
        return describe_regression(outcome, id);
    AUTO_FREE char *change = describe_change(outcome, id);
    AUTO_FREE char *advice = advise(outcome);
    return xasprintf("Inconclusive: %s, so a rise of %g%% is neither shown nor ruled out. %s%s",
                     change, percent_allowed(outcome, id), advice,
                     outcome_has_gc_noise(outcome) ? GC_ADVICE : "");
}

char *describe_longer_wait(const struct outcome *outcome)
{
    if (!outcome_waits_longer(outcome))
        return NULL;
    const struct measure *measures = outcome->comparison.measures;
    double queries = measures[MEASURE_QUERIES].rise.value;
    AUTO_FREE char *cause =
        measures[MEASURE_QUERIES].is_known && measure_has_risen(&measures[MEASURE_QUERIES], 1)
            ? xasprintf(", and makes %s more %s", format_amount(UNIT_ITEMS, queries, false).text,
                        lround(queries) == 1 ? "query" : "queries")
            : xstrdup("");
    const char *advice = outcome->thresholds.has[MEASURE_ELAPSED] ? ""
                         : outcome->together && !measures[MEASURE_WAITS].is_known
                             ? ": to fail on it, use --threshold elapsed=10 in place of --together"
                             : ": add --threshold elapsed=10 to fail on it";
    return xasprintf(
        "the head waits %s longer in each run%s. CPU time does not count waiting%s.",
        format_amount(UNIT_NANOSECONDS, measures[MEASURE_WAITING].rise.value, false).text, cause,
        advice);
}

char *describe_adjustment(const struct outcome *outcome)
{
    const struct comparison *comparison = &outcome->comparison;
    const struct assessment *assessment = &comparison->assessment;
    if (comparison_ran_together(comparison))
        return xasprintf("The two runs of each pair shared one CPU, so they met the same speed. %s",
                         comparison->measures[MEASURE_WAITS].is_known
                             ? "Elapsed time leaves out their waits for it."
                             : "Elapsed time includes their waits for it.");
    struct figure figure = figure_of_outcome(outcome);
    double measured = assessment->total[HEAD];
    bool is_relative = figure.change != expm1(assessment->measured.value);
    if (fabs(figure.head - measured) <= MIN_TOLD_CORRECTION * measured)
        return NULL;
    if (!is_relative && !assessment->is_gauged)
        return xasprintf("The runs vary widely, so the head's figure is that of a typical run. "
                         "Their mean is %s.",
                         format_amount(figure.unit, measured, false).text);
    return xasprintf("The machine ran about %.0f%% %s during the head's runs, judging by %s. The "
                     "head's %s is corrected for that: as measured, it was %s.",
                     fmax(1, 100 * fabs(figure.head / measured - 1)),
                     figure.head > measured ? "faster" : "slower",
                     is_relative ? "the methods that did not change" : "a loop that rbpf timed",
                     comparison_own_measure(comparison) == MEASURE_CPU ? "CPU time" : "total",
                     format_amount(figure.unit, measured, false).text);
}
