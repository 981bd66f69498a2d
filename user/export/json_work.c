#include "export/json_work.h"

#include "analysis/charges.h"
#include "analysis/repeats.h"
#include "analysis/requires.h"
#include "analysis/waits.h"

/* Runs can be nested, and then only the innermost of a key is written. */
void json_labels(struct json *json, const char *key, const struct profile *profile, uint32_t labels)
{
    json_open(json, key, '{');
    for (uint32_t id = labels; id; id = profile->labels.items[id].previous) {
        const struct label *label = &profile->labels.items[id];
        uint32_t later = labels;
        while (profile->labels.items[later].key != label->key)
            later = profile->labels.items[later].previous;
        if (later == id)
            json_text(json, profile_text(profile, label->key), profile_text(profile, label->value));
    }
    json_close(json, '}');
}

static void write_flag(struct json *json, const char *key, bool is_set)
{
    if (is_set)
        json_literal(json, key, "true");
}

static void begin_list(struct json *json, const char *key)
{
    json_break(json);
    json_open(json, key, '[');
}

static void begin_item(struct json *json)
{
    json_break(json);
    json_open(json, NULL, '{');
}

void json_run_summary(struct json *json, struct run_summary summary)
{
    json_number(json, "runs", summary.count);
    if (!summary.count) {
        json_literal(json, "p50_ns", "null");
        json_literal(json, "max_ns", "null");
        return;
    }
    json_number(json, "p50_ns", summary.p50_ns);
    json_number(json, "max_ns", summary.max_ns);
    json_number(json, "cut_runs", summary.cut);
    write_flag(json, "misses_runs", run_summary_misses_runs(&summary));
}

static void write_runs(struct json *json, const struct view *view, size_t limit)
{
    const struct profile *profile = view->profile;
    CLEANUP(runs_deinit) struct runs runs;
    runs_init(&runs, view);
    runs_keep_key(&runs, key_work(&view->selection->by));
    begin_list(json, "runs");
    for (size_t i = 0; i < runs.all.count && i < limit; i++) {
        const struct timed_run *run = &runs.all.items[i];
        begin_item(json);
        json_text(json, "id", run_id(run->run).text);
        json_labels(json, "context", profile, run->run->work);
        json_known(json, "start_unix_ns",
                   profile->start_unix_ns ? (int64_t)(profile->start_unix_ns + run->start_ns) : 0);
        json_number(json, "duration_ns", run->duration_ns);
        if (run->run->parent)
            json_text(json, "parent", run_id(&profile->runs.items[run->run->parent]).text);
        write_flag(json, "cut", run->is_cut);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_line(struct json *json, const struct site *line)
{
    json_text(json, "file", line ? line->file : NULL);
    json_known(json, "line", line ? line->line : 0);
}

static void write_holders(struct json *json, const struct wait_group *group)
{
    json_open(json, "holders", '[');
    vec_for_each (holder, &group->holders) {
        json_open(json, NULL, '{');
        json_text(json, "thread", holder->thread);
        json_text(json, "work", holder->work);
        json_number(json, "total_ns", holder->total_ns);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_waits(struct json *json, struct own_lines *lines, size_t limit)
{
    CLEANUP(wait_groups_deinit) wait_groups groups = wait_groups_of(lines);
    begin_list(json, "waits");
    for (size_t i = 0; i < groups.count && i < limit; i++) {
        const struct wait_group *group = &groups.items[i];
        begin_item(json);
        write_line(json, group->line);
        json_text(json, "state", state_name(group->state));
        json_text(json, "query", group->query);
        json_text(json, "peer", group->peer);
        json_text(json, "child", group->child);
        write_holders(json, group);
        if (lines->view->selection->by.kind != KEY_NONE)
            json_text(json, "group", group->by_value);
        json_number(json, "count", group->count);
        json_number(json, "total_ns", group->total_ns);
        json_number(json, "median_ns", group->median_ns);
        json_number(json, "longest_ns", group->longest_ns);
        write_flag(json, "estimated", group->is_estimate);
        write_flag(json, "idle", group->is_idle);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_repeats(struct json *json, struct own_lines *lines)
{
    CLEANUP(runs_deinit) struct runs runs;
    runs_init(&runs, lines->view);
    CLEANUP(repeat_list_deinit) repeat_list repeats = repeats_of(lines, &runs);
    begin_list(json, "n_plus_one");
    vec_for_each (repeat, &repeats) {
        begin_item(json);
        json_open(json, "context", '{');
        json_text(json, work_key_name(repeat->key), repeat->value);
        json_text(json, work_key_name(WORK_QUERY), repeat->query);
        json_close(json, '}');
        write_line(json, repeat->line);
        json_number(json, "runs", repeat->runs);
        json_number(json, "waits", repeat->waits);
        json_number(json, "most_seen_in_a_run", repeat->most_visits);
        json_number(json, "weight_ns", repeat->total_ns);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void json_amount(struct json *json, const struct view *view, const struct amount *amount)
{
    json_number(json, "samples", amount->count);
    json_number(json, view_is_of_time(view) ? "weight_ns" : "weight", amount->weight);
}

static void write_charge(struct json *json, const struct view *view, const struct charge *charge)
{
    json_amount(json, view, &charge->amount);
    if (view_counts_waits(view))
        json_number(json, "waits", charge->waits);
}

/* As in the text, idle threads are no line's doing. */
static charged_lines charge_busy_rows(struct own_lines *lines)
{
    const struct view *view = lines->view;
    row_list rows = {0};
    vec_for_each (row, &view->rows)
        if (!row->is_idle || view->selection->with_idle)
            vec_push(&rows, row);
    vec_for_each (row, &view->wait_rows)
        if (!row->is_idle || view->selection->with_idle)
            vec_push(&rows, row);
    charged_lines charged = charge_rows(lines, &rows);
    vec_deinit(&rows);
    return charged;
}

static void write_own_lines(struct json *json, struct own_lines *lines, size_t limit)
{
    CLEANUP(charged_lines_deinit) charged_lines charged = charge_busy_rows(lines);
    begin_list(json, "lines");
    for (size_t i = 0; i < charged.count && i < limit; i++) {
        const struct charged_line *line = &charged.items[i];
        begin_item(json);
        write_line(json, line->sum.line);
        write_charge(json, lines->view, &line->sum);
        json_open(json, "calls", '[');
        vec_for_each (part, &line->parts) {
            json_open(json, NULL, '{');
            json_text(json, "name", part->callee);
            json_text(json, "query", part->query);
            write_charge(json, lines->view, part);
            json_close(json, '}');
        }
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_requires(struct json *json, const struct view *view)
{
    CLEANUP(require_tree_deinit) require_tree tree = require_tree_of(view);
    begin_list(json, "requires");
    vec_for_each (file, &tree) {
        begin_item(json);
        json_text(json, "file", file->path);
        json_number(json, "depth", file->depth);
        json_number(json, "total_ns", file->total);
        json_number(json, "compiling_ns", file->compiling);
        json_number(json, "running_ns", file->running);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void json_answers(struct json *json, const struct report *report)
{
    const struct view *view = view_whole(report->view);
    enum text_layout layout = report->options->layout;
    enum work_key by = key_work(&view->selection->by);
    size_t limit = report->options->limit ?: SIZE_MAX;
    CLEANUP(own_lines_deinit) struct own_lines lines;
    own_lines_init(&lines, view);
    if (layout == TEXT_SLOWEST)
        write_runs(json, view, limit);
    if (layout == TEXT_WAITS)
        write_waits(json, &lines, limit);
    if (layout == TEXT_MINE)
        write_own_lines(json, &lines, limit);
    if (!view_is_of_time(view))
        return;
    if (layout == TEXT_WAITS || by == WORK_QUERY)
        write_repeats(json, &lines);
    if (by == WORK_REQUIRE)
        write_requires(json, view);
}
