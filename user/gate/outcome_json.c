/* An outcome for programs. docs/ci.md lists its members. */
#include <math.h>

#include "export/json_writer.h"
#include "gate/budget_output.h"
#include "gate/explanation.h"
#include "gate/outcome.h"

#define EXPLAINED_METHODS 10

static void put_times(struct json *json, const double *time)
{
    json_rounded(json, "base", time[BASE]);
    json_rounded(json, "head", time[HEAD]);
}

static void put_side(struct json *json, const struct outcome *outcome, enum side side)
{
    const struct series *series = &outcome->series[side];
    if (!series->runs.count) {
        json_literal(json, side_name(side), "null");
        return;
    }
    json_open(json, side_name(side), '{');
    json_text(json, "subject", outcome->subjects[side]);
    json_text(json, "sampler", profile_sampler(&series->profile));
    json_number(json, "runs", series->runs.count);
    json_number(json, "samples", series->profile.counters.samples);
    json_number(json, "lost", series->profile.counters.lost);
    json_truth(json, "complete", !series_gaps(series));
    json_open(json, "notes", '[');
    vec_for_each (note, &series->profile.notes)
        json_text(json, NULL, *note);
    json_close(json, ']');
    json_close(json, '}');
}

static void put_estimate(struct json *json, struct estimate estimate)
{
    double margin = isfinite(estimate.error) ? estimate_margin(estimate, CONFIDENCE) : NAN;
    json_real(json, "change_percent", 100 * expm1(estimate.value));
    json_real(json, "low_percent", 100 * expm1(estimate.value - margin));
    json_real(json, "high_percent", 100 * expm1(estimate.value + margin));
}

static void put_total(struct json *json, const struct comparison *comparison)
{
    const struct assessment *assessment = &comparison->assessment;
    json_open(json, "total", '{');
    put_times(json, assessment->total);
    put_estimate(json, assessment->measured);
    json_truth(json, "paired", comparison->paired);
    json_truth(json, "gauged", assessment->is_gauged);
    json_real(json, "head_scale", assessment->head_scale);
    if (assessment->has_reference) {
        json_open(json, "relative", '{');
        put_estimate(json, assessment->relative);
        json_close(json, '}');
    } else {
        json_literal(json, "relative", "null");
    }
    json_close(json, '}');
}

static void put_line(struct json *json, const struct portion *portion)
{
    json_text(json, "file", portion->line->place);
    json_known(json, "line", portion->line->line);
}

static void put_callee(struct json *json, const struct portion *portion)
{
    json_text(json, "name", portion->callee);
}

static void put_path(struct json *json, const struct portion *portion)
{
    json_open(json, "callers", '[');
    for (size_t i = MAX_CALLERS; i--;)
        if (portion->callers[i])
            json_text(json, NULL, portion->callers[i]);
    json_close(json, ']');
}

static void put_portions(struct json *json, const char *key, const portion_list *portions,
                         void (*put_subject)(struct json *, const struct portion *))
{
    json_open(json, key, '[');
    vec_for_each (portion, portions) {
        json_open(json, NULL, '{');
        put_subject(json, portion);
        put_times(json, portion->time);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_method(struct json *json, const struct comparison *comparison,
                       const struct change *change)
{
    const struct method *method = method_of_change(comparison, change);
    const struct site *site = method->site[HEAD] ?: method->site[BASE];
    double growth = change->time[HEAD] - change->time[BASE];
    json_break(json);
    json_open(json, NULL, '{');
    json_text(json, "name", method->name);
    json_text(json, "former_name", method->former_name);
    json_text(json, "file", site->place);
    json_known(json, "line", site->first_line);
    put_times(json, change->time);
    json_real(json, "change_percent", 100 * growth / change->time[BASE]);
    json_real(json, "percent_of_total", 100 * growth / comparison->assessment.total[BASE]);
    json_real(json, "p_value", comparison_knows_noise(comparison) ? change->p_value : NAN);
    json_truth(json, "significant", change->p_value < SIGNIFICANT_P);

    CLEANUP(explanation_deinit) struct explanation explanation = {0};
    if (growth > 0 && change < comparison->assessment.changes.items + EXPLAINED_METHODS)
        explanation_init(&explanation, comparison, change);
    put_portions(json, "lines", &explanation.lines, put_line);
    put_portions(json, "callees", &explanation.callees, put_callee);
    put_portions(json, "paths", &explanation.paths, put_path);
    json_close(json, '}');
}

bool outcome_json(const struct outcome *outcome, FILE *out, struct error *err)
{
    (void)err;
    struct json *json = &(struct json){.out = out};
    const struct profile *head = &outcome->series[HEAD].profile;
    AUTO_FREE char *summary = outcome_has_base(outcome) || outcome_has_no_runs(outcome)
                                  ? describe_comparison(outcome)
                                  : NULL;
    json_open(json, NULL, '{');
    json_number(json, "version", 1);
    json_text(json, "verdict", verdict_name(outcome_verdict(outcome)));
    json_text(json, "summary", summary);
    json_text(json, "mode", mode_name(head->mode));
    const struct view *view =
        outcome_has_base(outcome) ? comparison_view(&outcome->comparison) : NULL;
    if (view && !view_is_of_time(view)) {
        json_text(json, "metric", view->metric->name);
        json_text(json, "unit", unit_name(view->metric->unit));
    } else {
        json_text(json, "unit", head->unweighted ? "count" : "ns");
    }
    json_real(json, "threshold_percent", 100 * outcome->threshold);
    json_break(json);
    put_side(json, outcome, BASE);
    put_side(json, outcome, HEAD);
    json_break(json);
    if (outcome_has_base(outcome))
        put_total(json, &outcome->comparison);
    else
        json_literal(json, "total", "null");
    json_break(json);
    budgets_put_json(json, "budgets", &outcome->budgets);
    json_break(json);
    json_open(json, "methods", '[');
    vec_for_each (change, &outcome->comparison.assessment.changes)
        put_method(json, &outcome->comparison, change);
    json_close(json, ']');
    json_close(json, '}');
    putc('\n', out);
    return true;
}
