#include "gate/text_parts.h"

#include <math.h>

#include "gate/explanation.h"
#include "gate/figure.h"

#define EXPLAINED_METHODS 3
#define MAX_UNSURE_METHODS 3

/* A change that is listed also comes to this part of the largest. */
#define MIN_PART_OF_LARGEST 0.05

/* One that may be chance takes more, and is listed only if nothing surer explains the verdict. */
#define MIN_UNSURE_PART_OF_THRESHOLD 0.4

typedef VEC(const struct change *) chosen_changes;

static enum unit unit_of(const struct outcome *outcome)
{
    return comparison_view(&outcome->comparison)->total.unit;
}

static double share_of_total(const struct comparison *comparison, const struct change *change)
{
    return (change->time[HEAD] - change->time[BASE]) / comparison->assessment.total[BASE];
}

void put_amounts(struct sheet *sheet, enum unit unit, const double amount[SIDE_COUNT])
{
    sheet_cell(sheet, "%s", format_amount(unit, amount[BASE], false).text);
    sheet_cell(sheet, "%s", format_amount(unit, amount[HEAD], false).text);
    sheet_cell(sheet, "%s", format_amount(unit, amount[HEAD] - amount[BASE], true).text);
}

static void put_change(struct sheet *sheet, const struct outcome *outcome,
                       const struct change *change)
{
    put_amounts(sheet, unit_of(outcome), change->time);
    if (change->time[BASE] == 0 || change->time[HEAD] == 0)
        sheet_cell(sheet, change->time[BASE] == 0 ? "new" : "gone");
    else
        sheet_cell(sheet, "%s", format_growth(change->time[HEAD] / change->time[BASE] - 1).text);
    sheet_cell(sheet, "%s", format_growth(share_of_total(&outcome->comparison, change)).text);
}

/* Whether nothing says that it is noise. */
static bool is_credible(const struct comparison *comparison, const struct change *change)
{
    return change->p_value < SIGNIFICANT_P || !comparison_knows_noise(comparison);
}

/* Worst first. */
static chosen_changes choose_credible(const struct outcome *outcome, const change_list *changes)
{
    const struct comparison *comparison = &outcome->comparison;
    double least = MIN_PART_OF_THRESHOLD * outcome->thresholds.own;
    vec_for_each (change, changes)
        if (is_credible(comparison, change))
            least = fmax(least, MIN_PART_OF_LARGEST * share_of_total(comparison, change));
    least = fmin(least, outcome->thresholds.own);
    chosen_changes chosen = {0};
    vec_for_each (change, changes)
        if (is_credible(comparison, change) && fabs(share_of_total(comparison, change)) >= least)
            vec_push(&chosen, change);
    return chosen;
}

/* Keeps the largest, which lie at the two ends. Returns how many it has dropped. */
static size_t keep_largest(const struct outcome *outcome, chosen_changes *chosen)
{
    size_t gap = 0, gap_end = chosen->count;
    for (size_t listed = 0; listed < outcome->limit && gap < gap_end; listed++) {
        if (share_of_total(&outcome->comparison, chosen->items[gap]) >=
            -share_of_total(&outcome->comparison, chosen->items[gap_end - 1]))
            gap++;
        else
            gap_end--;
    }
    size_t dropped = gap_end - gap;
    for (size_t i = gap_end; i < chosen->count; i++)
        chosen->items[i - dropped] = chosen->items[i];
    chosen->count -= dropped;
    return dropped;
}

static void put_rest(struct sheet *sheet, size_t dropped)
{
    AUTO_FREE char *rest = xasprintf("And %zu more; --limit sets how many are shown.", dropped);
    if (dropped)
        sheet_say(sheet, false, rest);
}

void put_contexts(struct sheet *sheet, const struct outcome *outcome)
{
    const struct comparison *comparison = &outcome->comparison;
    chosen_changes chosen = choose_credible(outcome, &comparison->assessment.contexts);
    size_t dropped = keep_largest(outcome, &chosen);
    sheet_table(sheet, "rrrrrlq", "Base|Head|Change|In itself|In the total|Work|");
    vec_for_each (change, &chosen) {
        const struct named_context *context = &comparison->blame.contexts.all.items[(*change)->id];
        put_change(sheet, outcome, *change);
        sheet_cell(sheet, "%s", work_key_name(context->key));
        sheet_cell(sheet, "%s", context->name);
        sheet_link(sheet, work_key_name(context->key), context->name);
    }
    sheet_end_table(sheet);
    put_rest(sheet, dropped);
    vec_deinit(&chosen);
}

static void put_method_table(struct sheet *sheet, const struct outcome *outcome,
                             const chosen_changes *chosen)
{
    sheet_table(sheet, "rrrrrqq", "Base|Head|Change|In itself|In the total|Method|");
    vec_for_each (change, chosen) {
        const struct method *method = method_of_change(&outcome->comparison, *change);
        const struct site *site = method->site[HEAD] ?: method->site[BASE];
        put_change(sheet, outcome, *change);
        sheet_link(sheet, "method", method->name);
        sheet_link(sheet, "place", site->place ?: "");
        if (method->former_name)
            sheet_cell(sheet, "%s (was %s)", method->name, method->former_name);
        else
            sheet_cell(sheet, "%s", method->name);
        if (site->place && site->first_line)
            sheet_cell(sheet, "%s:%d", site->place, site->first_line);
        else
            sheet_cell(sheet, "%s", site->place ?: "");
    }
    sheet_end_table(sheet);
}

static void put_unsure_methods(struct sheet *sheet, const struct outcome *outcome)
{
    chosen_changes chosen = {0};
    vec_for_each (change, &outcome->comparison.assessment.changes)
        if (chosen.count < MAX_UNSURE_METHODS && chosen.count < outcome->limit &&
            share_of_total(&outcome->comparison, change) >=
                MIN_UNSURE_PART_OF_THRESHOLD * outcome->thresholds.own)
            vec_push(&chosen, change);
    AUTO_FREE char *text = xasprintf(
        "No single method is surely slower%s.%s",
        outcome->own_verdict == VERDICT_REGRESSION ? ", so the rise may be spread over many" : "",
        chosen.count ? " These grew most, which may be chance:" : "");
    sheet_say(sheet, false, text);
    put_method_table(sheet, outcome, &chosen);
    vec_deinit(&chosen);
}

static bool own_metric_may_have_risen(const struct outcome *outcome)
{
    return outcome->own_verdict == VERDICT_REGRESSION ||
           (outcome->own_verdict == VERDICT_INCONCLUSIVE && outcome->verdict != VERDICT_REGRESSION);
}

void put_methods(struct sheet *sheet, const struct outcome *outcome)
{
    const struct comparison *comparison = &outcome->comparison;
    chosen_changes chosen = choose_credible(outcome, &comparison->assessment.changes);
    bool has_slower = chosen.count && share_of_total(comparison, chosen.items[0]) > 0;
    size_t dropped = keep_largest(outcome, &chosen);
    put_method_table(sheet, outcome, &chosen);
    put_rest(sheet, dropped);
    if (!has_slower && comparison_knows_noise(comparison) && own_metric_may_have_risen(outcome))
        put_unsure_methods(sheet, outcome);
    else if (!chosen.count && outcome->verdict != VERDICT_REGRESSION)
        sheet_say(sheet, false, "No method changed noticeably.");
    vec_deinit(&chosen);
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
    enum unit unit = unit_of(outcome);
    CLEANUP(explanation_deinit) struct explanation explanation;
    explanation_init(&explanation, &outcome->comparison, change);
    AUTO_FREE char *name = sheet_quote(sheet, method_of_change(&outcome->comparison, change)->name);
    AUTO_FREE char *title = xasprintf("Where %s grew:", name);
    sheet_say(sheet, true, title);
    sheet_table(sheet, "rrrlq", "Base|Head|Change||");
    vec_for_each (line, &explanation.lines) {
        put_amounts(sheet, unit, line->time);
        sheet_cell(sheet, line->line->flags & FRAME_JIT ? "near line" : "at line");
        sheet_cell(sheet, "%s:%d", line->line->place, line->line->line);
    }
    vec_for_each (callee, &explanation.callees) {
        put_amounts(sheet, unit, callee->time);
        sheet_cell(sheet, callee->callee ? "calling" : "in its own code");
        sheet_cell(sheet, "%s", callee->callee ?: "");
    }
    vec_for_each (native, &explanation.natives) {
        put_amounts(sheet, unit, native->time);
        sheet_cell(sheet, "in native code");
        if (native->native->place)
            sheet_cell(sheet, "%s (%s)", native->native->name, native->native->place);
        else
            sheet_cell(sheet, "%s", native->native->name);
    }
    vec_for_each (path, &explanation.paths) {
        put_amounts(sheet, unit, path->time);
        sheet_cell(sheet, "called from");
        put_path(sheet, path);
    }
    sheet_end_table(sheet);
}

void put_explanations(struct sheet *sheet, const struct outcome *outcome)
{
    chosen_changes chosen = choose_credible(outcome, &outcome->comparison.assessment.changes);
    for (size_t i = 0; i < chosen.count && i < EXPLAINED_METHODS; i++)
        if (own_metric_may_have_risen(outcome) &&
            share_of_total(&outcome->comparison, chosen.items[i]) > 0)
            put_explanation(sheet, outcome, chosen.items[i]);
    vec_deinit(&chosen);
}
