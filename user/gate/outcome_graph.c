/* An outcome as a differential flame graph: the page and the SVG of `report`, given a baseline. */
#include "export/report.h"
#include "gate/figure.h"
#include "gate/overlay.h"
#include "gate/sentences.h"

#define LABEL_KEY                         \
    {                                     \
        KEY_LABEL, "label." OVERLAY_LABEL \
    }

static char *describe_totals(const struct outcome *outcome)
{
    struct figure figure = figure_of_outcome(outcome);
    AUTO_FREE char *verdict = describe_comparison(outcome);
    return xasprintf("%s to %s a run. %s", format_amount(figure.unit, figure.base, false).text,
                     format_amount(figure.unit, figure.head, false).text, verdict);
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
    const struct report_options options = {.selection.metric = overlay_metric(&overlay)};
    AUTO_FREE char *difference = describe_totals(outcome);
    CLEANUP(view_deinit) struct view view;
    struct report report = {.view = &view, .options = &options, .difference = difference};
    return view_init(&view, &overlay, &options.selection, err) && export_html(&report, out, err);
}

bool outcome_svg(const struct outcome *outcome, FILE *out, struct error *err)
{
    CLEANUP(profile_deinit) struct profile overlay;
    build(&overlay, outcome);
    struct condition conditions[] = {{LABEL_KEY, side_name(BASE), false},
                                     {LABEL_KEY, side_name(HEAD), false}};
    struct selection of_base = {.metric = overlay_metric(&overlay),
                                .where = {&conditions[BASE], 1, 1}};
    struct report_options options = {
        .selection = {.metric = of_base.metric, .where = {&conditions[HEAD], 1, 1}}};
    AUTO_FREE char *difference = describe_totals(outcome);
    CLEANUP(view_deinit) struct view base = {0};
    CLEANUP(view_deinit) struct view head = {0};
    struct report report = {
        .view = &head, .options = &options, .difference = difference, .baseline = &base};
    return view_init(&base, &overlay, &of_base, err) &&
           view_init(&head, &overlay, &options.selection, err) && export_svg(&report, out, err);
}
