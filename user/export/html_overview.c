#include "export/html_overview.h"

#include "export/html_memory.h"
#include "export/html_waits.h"
#include "export/html_work.h"

#define DEFAULT_ROWS 100

/* Whoever names one run or one method has asked for its flame graph. */
static bool asks_for_graph(const struct selection *selection)
{
    vec_for_each (condition, &selection->where)
        if (condition->key.kind == KEY_RUN && !condition->negated)
            return true;
    return selection->focus.count > 0;
}

/* Whether it can have more than readings of memory. If not, no second view need be made. */
static bool has_work_or_waits(const struct view *view)
{
    vec_for_each (context, &view->profile->contexts)
        if (context->work)
            return true;
    return view_counts_waits(view);
}

static bool put_work_and_waits(struct overview *overview, const struct report *report,
                               struct error *err)
{
    struct selection selection = report->options->selection;
    selection.for_people = true;
    selection.metric = report->view->selection->metric;
    selection.by = (struct key){0};
    CLEANUP(view_deinit) struct view view;
    if (!view_init(&view, view_whole(report->view)->profile, &selection, err))
        return false;
    overview->view = &view;
    own_lines_init(&overview->lines, &view);
    if (view_is_of_time(&view))
        runs_init(&overview->runs, &view);

    overview_work(overview);
    if (view_is_of_time(&view)) {
        overview_repeats(overview);
        overview_slowest(overview);
    }
    if (!mode_is_of_memory(view.profile->mode) || view_is_of_time(&view))
        overview_queries(overview);
    if (view_is_of_time(&view))
        overview_waits(overview);

    runs_deinit(&overview->runs);
    own_lines_deinit(&overview->lines);
    overview->view = NULL;
    return true;
}

bool html_write_overview(struct json *json, const struct report *report, struct error *err)
{
    struct overview overview = {.sheet.page = json,
                                .limit = report->options->limit ?: DEFAULT_ROWS};
    json_open(json, "overview", '[');
    if (has_work_or_waits(view_whole(report->view)) && !put_work_and_waits(&overview, report, err))
        return false;
    /* Every recording has readings of memory, but they answer no question about time. */
    bool has_answer = overview.sheet.has_begun;
    overview_memory(&overview, report->view);
    has_answer |= overview.sheet.has_begun && mode_is_of_memory(report->view->profile->mode);
    json_close(json, ']');
    json_truth(json, "opensOnOverview", has_answer && !asks_for_graph(report->view->selection));
    return true;
}
