/* An outcome as a differential flame graph: the page and the SVG of `report`, given a baseline. */
#include "base/line.h"
#include "export/describe.h"
#include "gate/figure.h"
#include "gate/overlay.h"
#include "gate/sentences.h"
#include "gate/text_parts.h"

static struct condition on_side(enum side side)
{
    return (struct condition){{KEY_LABEL, KEY_LABEL_PREFIX OVERLAY_LABEL}, side_name(side), false};
}

static char *describe_totals(const struct outcome *outcome)
{
    struct figure figure = figure_of_outcome(outcome);
    return xasprintf("%s to %s a run", format_amount(figure.unit, figure.base, false).text,
                     format_amount(figure.unit, figure.head, false).text);
}

static void write_sheet(struct json *json, const char *key, const struct outcome *outcome,
                        void (*put)(struct sheet *, const struct outcome *))
{
    json_open(json, key, '[');
    put(&(struct sheet){.page = json}, outcome);
    json_close(json, ']');
}

/* The `Difference` of web/src/data.js. Its tables are those of the text, from the same code. */
static char *difference_json(const struct outcome *outcome)
{
    AUTO_FREE char *totals = describe_totals(outcome);
    AUTO_FREE char *verdict = describe_comparison(outcome);
    AUTO_FREE char *longer_wait = describe_longer_wait(outcome);
    AUTO_FREE char *adjustment = describe_adjustment(outcome);
    AUTO_FREE char *filters = describe_filters(comparison_view(&outcome->comparison)->selection);
    struct line lines;
    struct json json = {.out = line_begin(&lines)};
    json_open(&json, NULL, '{');
    json_text(&json, "totals", totals);
    json_text(&json, "verdict", verdict);
    json_text(&json, "verdictName", verdict_name(outcome->verdict));
    json_text(&json, "longerWait", longer_wait);
    json_text(&json, "adjustment", adjustment);
    json_text(&json, "filters", filters);
    json_decimal(&json, "headScale", outcome->comparison.assessment.head_scale);
    write_sheet(&json, "changes", outcome, put_methods);
    write_sheet(&json, "summary", outcome, outcome_put);
    json_close(&json, '}');
    return lines_end(&lines);
}

static void build(struct profile *overlay, const struct outcome *outcome)
{
    profile_init(overlay);
    overlay_build(overlay, &outcome->comparison);
    AUTO_FREE char *title =
        xasprintf("%s \u2192 %s", outcome->subjects[BASE], outcome->subjects[HEAD]);
    profile_set_fact(overlay, "command", title);
}

bool outcome_html(const struct outcome *outcome, FILE *out, struct error *err)
{
    CLEANUP(profile_deinit) struct profile overlay;
    build(&overlay, outcome);
    const struct report_options options = {.selection.metric = overlay_metric(&overlay),
                                           .source = outcome->source};
    struct condition is_head = on_side(HEAD);
    struct selection of_both = {.metric = options.selection.metric, .frames = FRAMES_ALL};
    struct selection of_head = {.metric = options.selection.metric, .where = {&is_head, 1, 1}};
    AUTO_FREE char *difference = difference_json(outcome);
    CLEANUP(view_deinit) struct view both = {0};
    CLEANUP(view_deinit) struct view head = {0};
    struct report report = {
        .view = &both, .options = &options, .difference = difference, .head = &head};
    return view_init(&both, &overlay, &of_both, err) && view_init(&head, &overlay, &of_head, err) &&
           export_html(&report, out, err);
}

bool outcome_svg(const struct outcome *outcome, FILE *out, struct error *err)
{
    CLEANUP(profile_deinit) struct profile overlay;
    build(&overlay, outcome);
    struct condition conditions[] = {on_side(BASE), on_side(HEAD)};
    struct selection of_base = {.metric = overlay_metric(&overlay),
                                .where = {&conditions[BASE], 1, 1}};
    struct report_options options = {
        .selection = {.metric = of_base.metric, .where = {&conditions[HEAD], 1, 1}}};
    AUTO_FREE char *totals = describe_totals(outcome);
    AUTO_FREE char *verdict = describe_comparison(outcome);
    AUTO_FREE char *difference = xasprintf("%s. %s", totals, verdict);
    CLEANUP(view_deinit) struct view base = {0};
    CLEANUP(view_deinit) struct view head = {0};
    struct report report = {
        .view = &head, .options = &options, .difference = difference, .baseline = &base};
    return view_init(&base, &overlay, &of_base, err) &&
           view_init(&head, &overlay, &options.selection, err) && export_svg(&report, out, err);
}
