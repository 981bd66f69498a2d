#include "export/html_waits.h"

#include "analysis/waits.h"
#include "base/line.h"
#include "export/text_cells.h"
#include "export/text_waits.h"

#define LINES_PER_QUERY 3

/* From the address of each query's text to how often it ran. It is empty without --queries. */
static struct map count_queries(const struct view *view)
{
    struct map counts = {0};
    const struct profile *profile = view->profile;
    uint32_t metric = profile_find_metric(profile, METRIC_NAME_QUERIES);
    for (size_t i = 0; metric && view_is_of_time(view) && i < profile->samples.count; i++) {
        struct sample sample = profile->samples.items[i];
        if (sample.metric != metric || !sample.weight || !view_passes(view, &sample))
            continue;
        uint64_t key = (uintptr_t)work_value(profile, sample.context, WORK_QUERY);
        map_put_number(&counts, key, map_get_number(&counts, key) + sample.weight);
    }
    return counts;
}

static void put_query(struct overview *overview, const struct work_group *group,
                      const struct map *counts)
{
    struct sheet *sheet = &overview->sheet;
    bool has_waits = view_counts_waits(overview->view);
    CLEANUP(charged_lines_deinit) charged_lines lines = charge_rows(&overview->lines, &group->rows);
    uint64_t waits = 0;
    vec_for_each (line, &lines)
        waits += line->sum.waits;
    sheet_cell(sheet, "%s", group->value);
    sheet_link(sheet, work_key_name(WORK_QUERY), group->value);
    overview_amount(overview, group->amount.value);
    if (has_waits)
        overview_count(overview, waits);
    if (counts->count)
        overview_count(overview, map_get_number(counts, (uintptr_t)group->value));

    for (size_t i = 0; i < lines.count && i < LINES_PER_QUERY; i++) {
        const struct charge *line = &lines.items[i].sum;
        AUTO_FREE char *place = spell_line(line->line);
        sheet_cell(sheet, "%s", place);
        sheet_indent(sheet);
        sheet_link(sheet, work_key_name(WORK_QUERY), group->value);
        overview_link_line(overview, LINE_OWN, line->line);
        overview_amount(overview, line->amount.value);
        if (has_waits)
            overview_count(overview, line->waits);
        sheet_end_row(sheet);
    }
}

void overview_queries(struct overview *overview)
{
    const struct view *view = overview->view;
    if (!work_is_present(view, WORK_QUERY))
        return;
    CLEANUP(work_groups_deinit) work_groups groups = work_groups_of(view, WORK_QUERY);
    CLEANUP(map_deinit) struct map counts = count_queries(view);
    bool has_waits = view_counts_waits(view);
    AUTO_FREE char *columns = xasprintf("qrp%s%s", has_waits ? "r" : "", counts.count ? "r" : "");
    AUTO_FREE char *headings = xasprintf("Query, and the lines that it came from|Total|Share%s%s",
                                         has_waits ? "|Waits" : "", counts.count ? "|Queries" : "");
    sheet_heading(&overview->sheet, "Queries");
    sheet_table(&overview->sheet, columns, headings);
    size_t named = 0;
    vec_for_each (group, &groups)
        if (group->value && named++ < overview->limit)
            put_query(overview, group, &counts);
    overview_end_table(overview, named, "--by query");
}

/* Whoever held a lock or the GVL may be among what a filter has left out. */
static char *describe_awaited(const struct view *view, struct wait_group group)
{
    if (selection_has_filter(view->selection))
        group.holders.count = 0;
    struct line line;
    text_awaited(line_begin(&line), view, &group);
    return line_end(&line);
}

static void put_wait(struct overview *overview, const struct wait_group *group)
{
    struct sheet *sheet = &overview->sheet;
    AUTO_FREE char *line = spell_line(group->line);
    AUTO_FREE char *awaited = describe_awaited(overview->view, *group);
    sheet_cell(sheet, "%s  %s", line, awaited);
    overview_link_line(overview, LINE_AT, group->line);
    sheet_link(sheet, "state", state_name(group->state));
    if (state_is_blocking(group->state))
        sheet_link(sheet, work_key_name(WORK_QUERY), group->query ?: "");
    sheet_cell(sheet, "%s%s", group->is_estimate ? "~" : "", format_count(group->count).text);
    sheet_cell(sheet, "%s", format_duration(group->total_ns).text);
    sheet_cell(sheet, "%s", format_duration(group->median_ns).text);
    sheet_cell(sheet, "%s", format_duration(group->longest_ns).text);
}

/* Those that the code asked for, or the others. Returns whether it showed an estimate. */
static bool put_waits(struct overview *overview, const wait_groups *groups, bool blocking)
{
    sheet_table(&overview->sheet, "qrrrr",
                blocking ? "Line, and what it waited for|Waits|Total|Median|Longest"
                         : "Line that was ready to run, but for|Waits|Total|Median|Longest");
    size_t count = 0;
    bool has_estimate = false;
    vec_for_each (group, groups) {
        if (state_is_blocking(group->state) != blocking || count++ >= overview->limit)
            continue;
        put_wait(overview, group);
        has_estimate |= group->is_estimate;
    }
    overview_end_table(overview, count, "--waits");
    return has_estimate;
}

void overview_waits(struct overview *overview)
{
    CLEANUP(wait_groups_deinit) wait_groups groups = wait_groups_of(&overview->lines);
    if (!groups.count)
        return;
    sheet_heading(&overview->sheet, "Waits");
    bool has_estimate = put_waits(overview, &groups, true);
    has_estimate |= put_waits(overview, &groups, false);
    sheet_say(
        &overview->sheet, false,
        "These are timed from start to end. A flame graph has only what the ticks saw of them.");
    if (has_estimate)
        sheet_say(&overview->sheet, false,
                  "~ Estimated from a fair share of the waits, which may not include the longest.");
}
