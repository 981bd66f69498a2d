#include "export/html_work.h"

#include "analysis/run_counts.h"
#include "base/text.h"
#include "export/text_cells.h"
#include "export/text_objects.h"
#include "export/text_repeats.h"
#include "export/text_runs.h"

#define REST_MIN_PERCENT 1

static const struct {
    const char *heading;
    const char *column;
} titles[] = {[WORK_TEST] = {"Tests", "Test"},
              [WORK_ENDPOINT] = {"Endpoints", "Endpoint"},
              [WORK_JOB] = {"Jobs", "Job"}};

/* What has been shown that needs a word of explanation. */
struct caveats {
    bool misses_runs;
    bool has_estimate;
    uint64_t cut_runs;
};

static void put_timed_runs(struct overview *overview, enum work_key key,
                           const struct work_group *group, struct caveats *caveats)
{
    struct sheet *sheet = &overview->sheet;
    struct run_summary runs = runs_summary(&overview->runs, key, group->value);
    bool misses_runs = run_summary_misses_runs(&runs);
    caveats->misses_runs |= misses_runs;
    caveats->cut_runs += runs.cut;
    sheet_cell(sheet, "%s%s", runs.count ? format_count(runs.count).text : "",
               misses_runs ? "+" : "");
    sheet_cell(sheet, "%s", runs.count ? format_duration(runs.p50_ns).text : "");
    sheet_cell(sheet, "%s", runs.count ? format_duration(runs.max_ns).text : "");
    overview_shares(overview, group->shares);
}

static void put_counted_runs(struct overview *overview, const struct work_group *group,
                             struct run_estimate estimate, struct caveats *caveats)
{
    if (!estimate.runs)
        return;
    caveats->has_estimate |= !estimate.is_exact;
    sheet_cell(&overview->sheet, "%s%s", estimate.is_exact ? "" : "~",
               format_count(estimate.runs).text);
    sheet_cell(&overview->sheet, "%s",
               format_per_run(overview->view, group->amount.value, estimate.runs).text);
}

/* A group with no value is that of the samples outside every run. */
static void link_group(struct sheet *sheet, enum work_key key, const struct work_group *group)
{
    if (group->value)
        sheet_link(sheet, work_key_name(key), group->value);
    for (key = 0; !group->value && work_key_has_runs(key); key++)
        sheet_link(sheet, work_key_name(key), "");
}

static void put_lines(struct overview *overview, enum work_key key, const struct work_group *group)
{
    struct sheet *sheet = &overview->sheet;
    CLEANUP(charge_list_deinit) charge_list parts = main_charges(&overview->lines, group);
    vec_for_each (part, &parts) {
        AUTO_FREE char *line = spell_line(part->line);
        const char *what = part->query ?: part->callee;
        sheet_cell(sheet, "%s%s%s", line,
                   !what                       ? ""
                   : part->line || part->query ? "  "
                                               : "  in ",
                   what ?: "");
        sheet_indent(sheet);
        link_group(sheet, key, group);
        overview_link_line(overview, LINE_OWN, part->line);
        sheet_link(sheet, work_key_name(WORK_QUERY), part->query ?: "");
        if (!part->query)
            sheet_link(sheet, line_key_name(LINE_CALLING), part->callee ?: "");
        sheet_cell(sheet, "%s", view_format(overview->view, part->amount.value).text);
        sheet_end_row(sheet);
    }
}

static void put_caveats(struct overview *overview, const struct caveats *caveats)
{
    struct sheet *sheet = &overview->sheet;
    const struct view *view = overview->view;
    AUTO_FREE char *missed =
        xasprintf("+ Runs shorter than a tick (%s) can be missed or mistimed; totals hold.",
                  format_duration(tick_ns(view->profile)).text);
    AUTO_FREE char *cut = xasprintf(
        "%s %s at an end of the recording and may be longer; p50 allows for that.",
        format_count(caveats->cut_runs).text, caveats->cut_runs == 1 ? "run lies" : "runs lie");
    if (caveats->misses_runs)
        sheet_say(sheet, false, missed);
    if (caveats->cut_runs)
        sheet_say(sheet, false, cut);
    if (caveats->has_estimate)
        sheet_say(sheet, false,
                  "~ Some runs were shorter than a tick, so their number is an estimate.");
    if (overview->runs.all.count && selection_has_filter(view->selection))
        sheet_say(sheet, false,
                  "Runs, p50 and Max are of the whole runs that have a selected sample.");
    if (view_is_of_time(view) &&
        (view->profile->mode == MODE_CPU || view->profile->mode == MODE_ALLOC))
        sheet_say(sheet, false,
                  "These are CPU times. To see the database and other waits, record with -m wall.");
}

static void begin_work_table(struct overview *overview, enum work_key key, bool counts_runs)
{
    const struct view *view = overview->view;
    sheet_heading(&overview->sheet, titles[key].heading);
    const char *amount = metric_title(view->profile, view->selection->metric) ?: "Total";
    AUTO_FREE char *headings = view_is_of_time(view)
                                   ? xasprintf("%s|Total|Share|Runs|p50|Max", titles[key].column)
                                   : xasprintf("%s|%s|Share%s", titles[key].column, amount,
                                               counts_runs ? "|Runs|A run" : "");
    if (view_is_of_time(view))
        overview_table_with_shares(overview, "qrprrr", headings);
    else
        sheet_table(&overview->sheet, counts_runs ? "qrprr" : "qrp", headings);
}

static void put_rest(struct overview *overview, enum work_key key, struct caveats *caveats)
{
    CLEANUP(work_groups_deinit) work_groups rest = work_outside_runs(overview->view);
    if (!rest.count || view_percent(overview->view, rest.items[0].amount.value) < REST_MIN_PERCENT)
        return;
    sheet_cell(&overview->sheet, "(none)");
    link_group(&overview->sheet, key, rest.items);
    overview_amount(overview, rest.items[0].amount.value);
    if (view_is_of_time(overview->view))
        put_timed_runs(overview, key, rest.items, caveats);
    sheet_end_row(&overview->sheet);
    put_lines(overview, key, rest.items);
}

static void put_work(struct overview *overview, enum work_key key, bool is_last)
{
    struct sheet *sheet = &overview->sheet;
    const struct view *view = overview->view;
    CLEANUP(work_groups_deinit) work_groups groups = work_groups_of(view, key);
    CLEANUP(run_counts_deinit) struct run_counts counts = {0};
    bool counts_runs =
        view_is_of_objects(view) || text_equal(view->metric->name, METRIC_NAME_QUERIES);
    if (counts_runs)
        run_counts_init(&counts, view, key);
    begin_work_table(overview, key, counts_runs);

    struct caveats caveats = {0};
    size_t named = 0;
    vec_for_each (group, &groups) {
        if (!group->value || named++ >= overview->limit)
            continue;
        sheet_cell(sheet, "%s", text_path(view, group->value));
        sheet_link(sheet, work_key_name(key), group->value);
        overview_amount(overview, group->amount.value);
        if (view_is_of_time(view))
            put_timed_runs(overview, key, group, &caveats);
        else if (counts_runs)
            put_counted_runs(overview, group, run_counts_of(&counts, group->value), &caveats);
        sheet_end_row(sheet);
        put_lines(overview, key, group);
    }
    if (is_last)
        put_rest(overview, key, &caveats);
    AUTO_FREE char *flags = xasprintf("--by %s", work_key_name(key));
    overview_end_table(overview, named, flags);
    put_caveats(overview, &caveats);
}

void overview_work(struct overview *overview)
{
    static const enum work_key keys[] = {WORK_ENDPOINT, WORK_JOB, WORK_TEST};
    size_t count = ARRAY_SIZE(keys);
    while (count && !work_is_present(overview->view, keys[count - 1]))
        count--;
    for (size_t i = 0; i < count; i++)
        if (work_is_present(overview->view, keys[i]))
            put_work(overview, keys[i], i + 1 == count);
}

void overview_repeats(struct overview *overview)
{
    struct sheet *sheet = &overview->sheet;
    CLEANUP(repeat_list_deinit) repeat_list repeats = repeats_of(&overview->lines, &overview->runs);
    if (!repeats.count)
        return;
    sheet_heading(sheet, "Likely N+1 queries");
    sheet_table(sheet, "qqrl", "In|Line and query|Total|How often");
    for (size_t i = 0; i < repeats.count && i < overview->limit; i++) {
        const struct repeat *repeat = &repeats.items[i];
        AUTO_FREE char *line = spell_line(repeat->line);
        AUTO_FREE char *how_often = describe_repetition(repeat);
        sheet_cell(sheet, "%s", text_path(overview->view, repeat->value));
        sheet_link(sheet, work_key_name(repeat->key), repeat->value);
        overview_link_line(overview, LINE_OWN, repeat->line);
        sheet_link(sheet, work_key_name(WORK_QUERY), repeat->query);
        sheet_cell(sheet, "%s  %s", line, repeat->query);
        sheet_cell(sheet, "%s", format_duration(repeat->total_ns).text);
        sheet_cell(sheet, "%s", how_often);
    }
    overview_end_table(overview, repeats.count, "--by query");
}

void overview_slowest(struct overview *overview)
{
    struct sheet *sheet = &overview->sheet;
    const struct profile *profile = overview->view->profile;
    if (!overview->runs.all.count)
        return;
    sheet_heading(sheet, "Slowest runs");
    overview_table_with_shares(overview, "qllr",
                               profile->mode == MODE_WALL
                                   ? "Endpoint, job or test|Run|Start|Duration"
                                   : "Endpoint, job or test|Run|Start|CPU time");
    bool has_cut = false;
    for (size_t i = 0; i < overview->runs.all.count && i < overview->limit; i++) {
        const struct timed_run *run = &overview->runs.all.items[i];
        AUTO_FREE char *name = describe_run(overview->view, run);
        sheet_cell(sheet, "%s", name);
        sheet_link(sheet, "run", run_id(run->run).text);
        sheet_cell(sheet, "%s", run_id(run->run).text);
        sheet_cell(sheet, "%s", format_run_start(profile, run->start_ns).text);
        sheet_cell(sheet, "%s%s", format_duration(run->duration_ns).text, run->is_cut ? "+" : "");
        overview_shares(overview, run->shares);
        has_cut |= run->is_cut;
    }
    overview_end_table(overview, overview->runs.all.count, "--slowest");
    if (has_cut)
        sheet_say(sheet, false, "+ It lies at an end of the recording, and may be longer.");
}
