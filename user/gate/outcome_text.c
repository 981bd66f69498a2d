/* An outcome for people: as plain text, and as Markdown for a job's summary or a comment. */
#include <math.h>

#include "export/sheet.h"
#include "gate/budget_output.h"
#include "gate/explanation.h"
#include "gate/outcome.h"

#define EXPLAINED_METHODS 3

/* What a change must come to, as a share of the base's total, to be listed or explained. */
#define MIN_LISTED_SHARE 0.002
#define MIN_UNSURE_SHARE 0.02
#define MIN_EXPLAINED_SHARE 0.01

static double share_of_total(const struct comparison *comparison, const struct change *change)
{
    return (change->time[HEAD] - change->time[BASE]) / comparison->assessment.total[BASE];
}

static void put_sides(struct sheet *sheet, const struct outcome *outcome)
{
    const struct view *view = comparison_view(&outcome->comparison);
    const char *title =
        view->profile->mode ? metric_title(view->profile, view->selection->metric) : NULL;
    AUTO_FREE char *headings = xasprintf("|Runs|%s|Of", title ?: "Mean");
    sheet_table(sheet, "lrrq", headings);
    for (enum side side = BASE; side < SIDE_COUNT; side++) {
        double total = outcome->comparison.assessment.total[side];
        sheet_cell(sheet, side == BASE ? "Base" : "Head");
        sheet_cell(sheet, "%zu", outcome->series[side].runs.count);
        sheet_cell(sheet, "%s", format_amount(outcome, total, false).text);
        sheet_cell(sheet, "%s", outcome->subjects[side]);
    }
    sheet_end_table(sheet);
}

static void put_estimate(struct sheet *sheet, const char *title, struct estimate estimate)
{
    double margin = estimate_margin(estimate, CONFIDENCE);
    sheet_cell(sheet, "%s", title);
    sheet_cell(sheet, "%s", format_growth(expm1(estimate.value)).text);
    if (isfinite(margin))
        sheet_cell(sheet, "%s to %s", format_growth(expm1(estimate.value - margin)).text,
                   format_growth(expm1(estimate.value + margin)).text);
    else
        sheet_cell(sheet, "unknown");
}

static void put_totals(struct sheet *sheet, const struct assessment *assessment)
{
    sheet_table(sheet, "lrl", "The total|Change|95% interval");
    put_estimate(sheet, assessment->is_gauged ? "at equal CPU speed" : "as measured",
                 assessment->measured);
    if (assessment->has_reference)
        put_estimate(sheet, "against unchanged methods", assessment->relative);
    sheet_end_table(sheet);
}

static void put_times(struct sheet *sheet, const struct outcome *outcome, const double *time)
{
    sheet_cell(sheet, "%s", format_amount(outcome, time[BASE], false).text);
    sheet_cell(sheet, "%s", format_amount(outcome, time[HEAD], false).text);
    sheet_cell(sheet, "%s", format_amount(outcome, time[HEAD] - time[BASE], true).text);
}

static void put_change(struct sheet *sheet, const struct outcome *outcome,
                       const struct change *change)
{
    const struct comparison *comparison = &outcome->comparison;
    const struct method *method = method_of_change(comparison, change);
    const struct site *site = method->site[HEAD] ?: method->site[BASE];
    put_times(sheet, outcome, change->time);
    if (change->time[BASE] == 0 || change->time[HEAD] == 0)
        sheet_cell(sheet, change->time[BASE] == 0 ? "new" : "gone");
    else
        sheet_cell(sheet, "%s", format_growth(change->time[HEAD] / change->time[BASE] - 1).text);
    sheet_cell(sheet, "%s", format_growth(share_of_total(comparison, change)).text);
    if (comparison_knows_noise(comparison))
        sheet_cell(sheet, change->p_value < SIGNIFICANT_P ? "yes" : "no");
    if (method->former_name)
        sheet_cell(sheet, "%s (was %s)", method->name, method->former_name);
    else
        sheet_cell(sheet, "%s", method->name);
    if (site->place && site->first_line)
        sheet_cell(sheet, "%s:%d", site->place, site->first_line);
    else
        sheet_cell(sheet, "%s", site->place ?: "");
}

/* Whether nothing says that it is noise. */
static bool is_credible(const struct comparison *comparison, const struct change *change)
{
    return change->p_value < SIGNIFICANT_P || !comparison_knows_noise(comparison);
}

static bool is_notable(const struct comparison *comparison, const struct change *change)
{
    return fabs(share_of_total(comparison, change)) >=
           (is_credible(comparison, change) ? MIN_LISTED_SHARE : MIN_UNSURE_SHARE);
}

/* Lists the largest, which lie at the two ends. */
static void put_changes(struct sheet *sheet, const struct outcome *outcome)
{
    const struct comparison *comparison = &outcome->comparison;
    VEC(const struct change *) notable = {0};
    vec_for_each (change, &comparison->assessment.changes)
        if (is_notable(comparison, change))
            vec_push(&notable, change);
    size_t gap = 0, gap_end = notable.count;
    for (size_t listed = 0; listed < outcome->limit && gap < gap_end; listed++) {
        if (share_of_total(comparison, notable.items[gap]) >=
            -share_of_total(comparison, notable.items[gap_end - 1]))
            gap++;
        else
            gap_end--;
    }

    if (comparison_knows_noise(comparison))
        sheet_table(sheet, "rrrrrlqq", "Base|Head|Change|Own change|Of total|Sure|Method|");
    else
        sheet_table(sheet, "rrrrrqq", "Base|Head|Change|Own change|Of total|Method|");
    for (size_t i = 0; i < notable.count; i++)
        if (i < gap || i >= gap_end)
            put_change(sheet, outcome, notable.items[i]);
    sheet_end_table(sheet);

    AUTO_FREE char *rest =
        xasprintf("And %zu more; --limit sets how many are shown.", gap_end - gap);
    if (gap < gap_end || !notable.count)
        sheet_say(sheet, false, notable.count ? rest : "No method changed noticeably.");
    AUTO_FREE char *scaling =
        xasprintf("The head's times are multiplied by %.2f, to even out the machine's speed.",
                  comparison->assessment.head_scale);
    if (notable.count && fabs(comparison->assessment.head_scale - 1) >= 0.005)
        sheet_say(sheet, false, scaling);
    vec_deinit(&notable);
}

static void put_path(struct sheet *sheet, const struct portion *path)
{
    AUTO_FREE char *text = xstrdup(path->callers[0]);
    for (size_t i = 1; i < MAX_CALLERS && path->callers[i]; i++) {
        AUTO_FREE char *callees = text;
        text = xasprintf("%s > %s", path->callers[i], callees);
    }
    sheet_cell(sheet, "%s", text);
}

static void put_explanation(struct sheet *sheet, const struct outcome *outcome,
                            const struct change *change)
{
    CLEANUP(explanation_deinit) struct explanation explanation;
    explanation_init(&explanation, &outcome->comparison, change);
    AUTO_FREE char *name = sheet_quote(sheet, method_of_change(&outcome->comparison, change)->name);
    AUTO_FREE char *title = xasprintf("Where %s grew:", name);
    sheet_say(sheet, true, title);
    sheet_table(sheet, "rrrlq", "Base|Head|Change||");
    vec_for_each (line, &explanation.lines) {
        put_times(sheet, outcome, line->time);
        sheet_cell(sheet, line->line->flags & FRAME_JIT ? "near line" : "at line");
        sheet_cell(sheet, "%s:%d", line->line->place, line->line->line);
    }
    vec_for_each (callee, &explanation.callees) {
        put_times(sheet, outcome, callee->time);
        sheet_cell(sheet, callee->callee ? "calling" : "in its own code");
        sheet_cell(sheet, "%s", callee->callee ?: "");
    }
    vec_for_each (path, &explanation.paths) {
        put_times(sheet, outcome, path->time);
        sheet_cell(sheet, "called from");
        put_path(sheet, path);
    }
    sheet_end_table(sheet);
}

static void put_comparison(struct sheet *sheet, const struct outcome *outcome)
{
    const struct comparison *comparison = &outcome->comparison;
    AUTO_FREE char *verdict = describe_comparison(outcome);
    sheet_say(sheet, true, verdict);
    if (outcome_has_no_runs(outcome))
        return;
    put_sides(sheet, outcome);
    put_totals(sheet, &comparison->assessment);
    put_changes(sheet, outcome);
    size_t explained = 0;
    vec_for_each (change, &comparison->assessment.changes)
        if (outcome->verdict != VERDICT_PASS && is_credible(comparison, change) &&
            share_of_total(comparison, change) >= MIN_EXPLAINED_SHARE &&
            explained++ < EXPLAINED_METHODS)
            put_explanation(sheet, outcome, change);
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
            sheet_cell(sheet, "the %s", side_name(side));
            sheet_cell(sheet, "%s", *note);
        }
    }
    budgets_put_notes(sheet, &outcome->budgets, &outcome->series[HEAD]);
    sheet_end_table(sheet);
}

/* A budget that is not kept comes first, lest a failed job's report begin with "Pass". */
static void put_outcome(struct sheet *sheet, const struct outcome *outcome)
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
    put_outcome(&(struct sheet){.out = out}, outcome);
    return true;
}

bool outcome_markdown(const struct outcome *outcome, FILE *out, struct error *err)
{
    (void)err;
    fprintf(out, "### rbpf %s\n\n", outcome->is_gate ? "check" : "diff");
    put_outcome(&(struct sheet){.out = out, .markdown = true}, outcome);
    return true;
}
