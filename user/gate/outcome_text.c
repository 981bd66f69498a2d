/* An outcome for people: as plain text, and as Markdown for a job's summary or a comment. */
#include <math.h>

#include "base/text.h"
#include "gate/budget_output.h"
#include "gate/figure.h"
#include "gate/sentences.h"
#include "gate/text_parts.h"

/* Waits of less than this share of a run are not worth a row. */
#define MIN_SHOWN_WAITING 0.01

/* A narrower one is that of a count which is the same in every run. */
#define MIN_SHOWN_INTERVAL 0.0002

/* Past this many times the base, a share of that tells little. */
#define MAX_SHOWN_IN_PERCENT 10

static void put_figure(struct sheet *sheet, const char *title, struct figure figure)
{
    sheet_cell(sheet, "%s", title);
    sheet_cell(sheet, "%s", format_amount(figure.unit, figure.base, false).text);
    sheet_cell(sheet, "%s", format_amount(figure.unit, figure.head, false).text);
    if (figure.change < MAX_SHOWN_IN_PERCENT)
        sheet_cell(sheet, "%s", format_growth(figure.change).text);
    else
        sheet_cell(sheet, "%s", format_amount(figure.unit, figure.head - figure.base, true).text);
    if (figure.change < MAX_SHOWN_IN_PERCENT && figure.high - figure.low >= MIN_SHOWN_INTERVAL)
        sheet_cell(sheet, "%s to %s", format_growth(figure.low).text,
                   format_growth(figure.high).text);
    else
        sheet_cell(sheet, "%s", "");
}

static void put_threshold(struct sheet *sheet, double threshold, enum verdict verdict)
{
    static const char *const results[] = {[VERDICT_INCONCLUSIVE] = "undecided",
                                          [VERDICT_PASS] = "kept",
                                          [VERDICT_REGRESSION] = "EXCEEDED"};
    sheet_cell(sheet, "%g%%, %s", 100 * threshold, results[verdict]);
}

static bool is_shown(const struct outcome *outcome, enum measure_id id)
{
    const struct measure *measures = outcome->comparison.measures;
    double most = fmax(measures[id].mean[BASE], measures[id].mean[HEAD]);
    if (!measures[id].is_known || id == comparison_own_measure(&outcome->comparison))
        return false;
    if (id == MEASURE_WAITING)
        return most >= MIN_SHOWN_WAITING * measures[MEASURE_ELAPSED].mean[BASE];
    if (id == MEASURE_GC)
        return comparison_own_measure(&outcome->comparison) == MEASURE_CPU &&
               (outcome_has_rise(outcome, id) || outcome_has_gc_noise(outcome));
    return id != MEASURE_QUERIES || most > 0 || outcome->thresholds.has[id];
}

static void put_measures(struct sheet *sheet, const struct outcome *outcome)
{
    const struct comparison *comparison = &outcome->comparison;
    const struct view *view = comparison_view(comparison);
    const char *title =
        view->profile->mode ? metric_title(view->profile, view->selection->metric) : NULL;
    bool judges = comparison_knows_noise(comparison) && outcome->withheld == VERDICT_INCONCLUSIVE;
    sheet_table(sheet, "lrrrll",
                !comparison_knows_noise(comparison) ? "In a run|Base|Head|Change||"
                : judges ? "In a run|Base|Head|Change|95% interval|Threshold"
                         : "In a run|Base|Head|Change|95% interval|");
    put_figure(sheet, title ?: "Total", figure_of_outcome(outcome));
    if (judges)
        put_threshold(sheet, outcome->thresholds.own, outcome->own_verdict);
    else
        sheet_cell(sheet, "%s", "");
    for (enum measure_id id = 0; id < MEASURE_COUNT; id++) {
        if (!is_shown(outcome, id))
            continue;
        put_figure(sheet, measure_kind(id)->title, figure_of_measure(comparison, id));
        if (judges && outcome->thresholds.has[id])
            put_threshold(sheet, outcome->thresholds.of[id], outcome->verdicts[id]);
        else
            sheet_cell(sheet, "%s", "");
    }
    sheet_end_table(sheet);
}

static void put_versions(struct sheet *sheet, const version_changes *versions)
{
    sheet_table(sheet, "qqq", "Changed version|Base|Head");
    vec_for_each (change, versions) {
        sheet_cell(sheet, "%s", change->name);
        sheet_cell(sheet, "%s", change->version[BASE]);
        sheet_cell(sheet, "%s", change->version[HEAD]);
    }
    sheet_end_table(sheet);
}

static void put_rises(struct sheet *sheet, const struct outcome *outcome)
{
    sheet_table(sheet, "lrrrqqq", "What rose|Base|Head|Change|Method|Line|");
    for (enum measure_id id = 0; id < MEASURE_COUNT; id++) {
        const struct measure_kind *kind = measure_kind(id);
        vec_for_each (rise, &outcome->rises[id]) {
            sheet_cell(sheet, "%s", kind->title);
            put_amounts(sheet, kind->is_count ? UNIT_ITEMS : UNIT_NANOSECONDS, rise->amount);
            sheet_cell(sheet, "%s", rise->method);
            sheet_link(sheet, "method", rise->method);
            sheet_link(sheet, "place", rise->file ?: "");
            if (rise->file)
                sheet_cell(sheet, "%s:%d", rise->file, rise->line);
            else
                sheet_cell(sheet, "%s", "");
            sheet_cell(sheet, "%s", rise->query ?: "");
        }
    }
    sheet_end_table(sheet);
    if (outcome->verdicts[MEASURE_OBJECTS] == VERDICT_REGRESSION &&
        !outcome->rises[MEASURE_OBJECTS].count)
        sheet_say(
            sheet, false,
            outcome->had_no_time_for_line
                ? "The time was up before the line that allocates more was found: raise --max-time."
                : "No single line surely allocates more.");
}

static void put_sides(struct sheet *sheet, const struct outcome *outcome)
{
    sheet_table(sheet, "lrq", outcome->is_gate ? "|Runs|Command" : "|Runs|Path");
    for (enum side side = BASE; side < SIDE_COUNT; side++) {
        sheet_cell(sheet, side == BASE ? "Base" : "Head");
        sheet_cell(sheet, "%zu", outcome->series[side].runs.count);
        sheet_cell(sheet, "%s", outcome->subjects[side]);
    }
    sheet_end_table(sheet);
}

static void put_comparison(struct sheet *sheet, const struct outcome *outcome)
{
    AUTO_FREE char *verdict = describe_comparison(outcome);
    sheet_say(sheet, true, verdict);
    if (outcome_has_no_runs(outcome))
        return;
    AUTO_FREE char *longer_wait = describe_longer_wait(outcome);
    AUTO_FREE char *warning = longer_wait ? xasprintf("WARNING: %s", longer_wait) : NULL;
    if (warning)
        sheet_say(sheet, true, warning);
    put_measures(sheet, outcome);
    AUTO_FREE char *adjustment = describe_adjustment(outcome);
    if (adjustment)
        sheet_say(sheet, false, adjustment);
    put_versions(sheet, &outcome->comparison.blame.versions);
    put_contexts(sheet, outcome);
    put_methods(sheet, outcome);
    put_explanations(sheet, outcome);
    put_rises(sheet, outcome);
    put_sides(sheet, outcome);
}

static bool has_note(const struct series *series, const char *text)
{
    vec_for_each (note, &series->profile.notes)
        if (text_equal(*note, text))
            return true;
    return false;
}

static void put_notes(struct sheet *sheet, const struct outcome *outcome)
{
    sheet_table(sheet, "lq", "Note on|");
    for (enum side side = BASE; side < SIDE_COUNT; side++) {
        const struct profile *profile = &outcome->series[side].profile;
        if (profile->counters.lost) {
            sheet_cell(sheet, "the %s", side_name(side));
            sheet_cell(sheet, "%s of %s samples were lost",
                       format_count(profile->counters.lost).text,
                       format_count(profile->counters.taken).text);
        }
        vec_for_each (note, &profile->notes) {
            bool is_of_both = has_note(&outcome->series[side == BASE ? HEAD : BASE], *note);
            if (is_of_both && side == HEAD)
                continue;
            sheet_cell(sheet, "%s", is_of_both ? "both" : side == BASE ? "the base" : "the head");
            sheet_cell(sheet, "%s", *note);
        }
    }
    budgets_put_notes(sheet, &outcome->budgets, &outcome->series[HEAD]);
    sheet_end_table(sheet);
}

/* A budget that is not kept comes first, lest a failed job's report begin with "Pass". */
void outcome_put(struct sheet *sheet, const struct outcome *outcome)
{
    bool all_kept = budgets_count(&outcome->budgets, VERDICT_PASS) == outcome->budgets.count;
    if (!all_kept)
        budgets_put_table(sheet, &outcome->budgets, &outcome->series[HEAD]);
    if (outcome_has_base(outcome) || outcome_has_no_runs(outcome))
        put_comparison(sheet, outcome);
    if (all_kept && outcome->budgets.count)
        budgets_put_table(sheet, &outcome->budgets, &outcome->series[HEAD]);
    put_notes(sheet, outcome);
}

bool outcome_text(const struct outcome *outcome, FILE *out, struct error *err)
{
    (void)err;
    outcome_put(&(struct sheet){.out = out}, outcome);
    return true;
}

bool outcome_markdown(const struct outcome *outcome, FILE *out, struct error *err)
{
    (void)err;
    fprintf(out, "### rbpf %s\n\n", outcome->is_gate ? "check" : "diff");
    outcome_put(&(struct sheet){.out = out, .markdown = true}, outcome);
    return true;
}
