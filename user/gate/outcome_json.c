/* An outcome for programs. docs/ci.md lists its members. */
#include <math.h>

#include "export/json_writer.h"
#include "gate/budget_output.h"
#include "gate/explanation.h"
#include "gate/figure.h"
#include "gate/sentences.h"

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

static void put_change(struct json *json, struct figure figure)
{
    json_decimal(json, "change_percent", 100 * figure.change);
    json_decimal(json, "low_percent", 100 * figure.low);
    json_decimal(json, "high_percent", 100 * figure.high);
}

static void put_total(struct json *json, const struct comparison *comparison)
{
    const struct assessment *assessment = &comparison->assessment;
    json_open(json, "total", '{');
    put_times(json, assessment->total);
    put_change(json, figure_of_ratio(comparison, assessment->measured));
    json_truth(json, "paired", comparison->paired);
    json_truth(json, "together", comparison_ran_together(comparison));
    json_truth(json, "gauged", assessment->is_gauged);
    json_decimal(json, "head_scale", assessment->head_scale);
    if (assessment->has_reference) {
        json_open(json, "relative", '{');
        put_change(json, figure_of_ratio(comparison, assessment->relative));
        json_close(json, '}');
    } else {
        json_literal(json, "relative", "null");
    }
    json_close(json, '}');
}

static void put_rise(struct json *json, const struct rise *rise)
{
    json_open(json, NULL, '{');
    json_text(json, "method", rise->method);
    json_text(json, "file", rise->file);
    json_known(json, "line", rise->line);
    json_text(json, "query", rise->query);
    put_times(json, rise->amount);
    json_close(json, '}');
}

static void put_measure(struct json *json, const struct outcome *outcome, enum measure_id id)
{
    const struct comparison *comparison = &outcome->comparison;
    json_break(json);
    if (!comparison->measures[id].is_known) {
        json_literal(json, measure_kind(id)->name, "null");
        return;
    }
    struct figure figure = figure_of_measure(comparison, id);
    bool is_own = id == comparison_own_measure(comparison), has = outcome->thresholds.has[id];
    enum verdict verdict = is_own ? outcome->own_verdict : outcome->verdicts[id];
    json_open(json, measure_kind(id)->name, '{');
    put_times(json, (double[]){figure.base, figure.head});
    put_change(json, figure);
    json_decimal(json, "threshold_percent",
                 100 * (is_own ? outcome->thresholds.own
                        : has  ? outcome->thresholds.of[id]
                               : NAN));
    json_text(json, "verdict",
              is_own || has ? verdict_name(outcome->withheld ? VERDICT_INCONCLUSIVE : verdict)
                            : NULL);
    json_open(json, "lines", '[');
    vec_for_each (rise, &outcome->rises[id])
        put_rise(json, rise);
    json_close(json, ']');
    json_close(json, '}');
}

static void put_versions(struct json *json, const version_changes *versions)
{
    json_open(json, "versions", '[');
    vec_for_each (change, versions) {
        json_open(json, NULL, '{');
        json_text(json, "name", change->name);
        json_text(json, "base", change->version[BASE]);
        json_text(json, "head", change->version[HEAD]);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_native(struct json *json, const struct portion *portion)
{
    json_text(json, "name", portion->native->name);
    json_text(json, "library", portion->native->place);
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

static void put_growth(struct json *json, const struct comparison *comparison,
                       const struct change *change)
{
    double growth = change->time[HEAD] - change->time[BASE];
    put_times(json, change->time);
    json_decimal(json, "change_percent", 100 * growth / change->time[BASE]);
    json_decimal(json, "percent_of_total", 100 * growth / comparison->assessment.total[BASE]);
    json_decimal(json, "p_value", comparison_knows_noise(comparison) ? change->p_value : NAN);
    json_truth(json, "significant", change->p_value < SIGNIFICANT_P);
}

static void put_context(struct json *json, const struct comparison *comparison,
                        const struct change *change)
{
    const struct named_context *context = &comparison->blame.contexts.all.items[change->id];
    json_break(json);
    json_open(json, NULL, '{');
    json_text(json, "key", work_key_name(context->key));
    json_text(json, "name", context->name);
    put_growth(json, comparison, change);
    json_close(json, '}');
}

static void put_method(struct json *json, const struct comparison *comparison,
                       const struct change *change)
{
    const struct method *method = method_of_change(comparison, change);
    const struct site *site = method->site[HEAD] ?: method->site[BASE];
    json_break(json);
    json_open(json, NULL, '{');
    json_text(json, "name", method->name);
    json_text(json, "former_name", method->former_name);
    json_text(json, "file", site->place);
    json_known(json, "line", site->first_line);
    put_growth(json, comparison, change);

    CLEANUP(explanation_deinit) struct explanation explanation = {0};
    if (change->time[HEAD] > change->time[BASE] &&
        change < comparison->assessment.changes.items + EXPLAINED_METHODS)
        explanation_init(&explanation, comparison, change);
    put_portions(json, "lines", &explanation.lines, put_line);
    put_portions(json, "callees", &explanation.callees, put_callee);
    put_portions(json, "paths", &explanation.paths, put_path);
    put_portions(json, "native_functions", &explanation.natives, put_native);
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
    AUTO_FREE char *warning = describe_longer_wait(outcome);
    json_text(json, "warning", warning);
    json_known(json, "time_needed_ns", (int64_t)outcome_time_needed_ns(outcome));
    json_text(json, "mode", mode_name(head->mode));
    const struct view *view =
        outcome_has_base(outcome) ? comparison_view(&outcome->comparison) : NULL;
    if (view && !view_is_of_time(view)) {
        json_text(json, "metric", view->metric->name);
        json_text(json, "unit", unit_name(view->metric->unit));
    } else {
        json_text(json, "unit", head->unweighted ? "count" : "ns");
    }
    json_decimal(json, "threshold_percent", 100 * outcome->thresholds.own);
    json_break(json);
    put_side(json, outcome, BASE);
    put_side(json, outcome, HEAD);
    json_break(json);
    if (outcome_has_base(outcome))
        put_total(json, &outcome->comparison);
    else
        json_literal(json, "total", "null");
    json_break(json);
    json_open(json, "measures", '{');
    for (enum measure_id id = 0; id < MEASURE_COUNT; id++)
        put_measure(json, outcome, id);
    json_close(json, '}');
    json_break(json);
    put_versions(json, &outcome->comparison.blame.versions);
    json_open(json, "contexts", '[');
    vec_for_each (change, &outcome->comparison.assessment.contexts)
        put_context(json, &outcome->comparison, change);
    json_close(json, ']');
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
