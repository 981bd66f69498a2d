#include "analysis/run_counts.h"
#include "export/json_memory.h"
#include "export/json_work.h"

#define JSON_VERSION 1

static void write_counters(struct json *json, const struct counters *counters)
{
    json_open(json, "counters", '{');
    json_number(json, "taken", counters->taken);
    json_number(json, "samples", counters->samples);
    json_number(json, "lost", counters->lost);
    json_number(json, "truncated", counters->truncated);
    json_number(json, "unresolved", counters->unresolved);
    json_open(json, "reasons", '{');
    vec_for_each (reason, &counters->reasons)
        if (reason->count)
            json_number(json, reason->name, reason->count);
    json_close(json, '}');
    json_close(json, '}');
}

static void write_process(struct json *json, const struct process *process)
{
    json_break(json);
    json_open(json, NULL, '{');
    json_known(json, "pid", process->pid);
    json_text(json, "title", process->title);
    json_text(json, "ruby", process->ruby);
    json_text(json, "cgroup", process->cgroup);
    json_text(json, "container", process->container);
    if (process->pod)
        json_text(json, "pod", process->pod);
    json_close(json, '}');
}

/* The stacks are the view's rows, and then those that have only waits. */
static size_t row_count(const struct view *view)
{
    return view->rows.count + view->wait_rows.count;
}

static const struct row *row_at(const struct view *view, size_t i)
{
    return i < view->rows.count ? &view->rows.items[i]
                                : &view->wait_rows.items[i - view->rows.count];
}

/* The unknown process, number 0 in the profile, is listed last, and only if it has samples. */
static void write_processes(struct json *json, const struct view *view)
{
    const struct profile *profile = view->profile;
    bool unknown_used = false;
    for (size_t i = 0; i < row_count(view); i++)
        unknown_used |= !profile->contexts.items[row_at(view, i)->context].process;
    json_open(json, "processes", '[');
    for (size_t id = 1; id < profile->processes.count + unknown_used; id++)
        write_process(json, &profile->processes.items[id % profile->processes.count]);
    json_close(json, ']');
}

static void write_frame(struct json *json, const struct site *site)
{
    json_break(json);
    json_open(json, NULL, '{');
    json_text(json, "name", site->exact_name);
    json_text(json, "kind", frame_kind_name(site->kind));
    json_text(json, "file", site->file);
    json_known(json, "line", site->line);
    if (site->kind == FRAME_NATIVE || site->kind == FRAME_KERNEL) {
        json_text(json, "library", site->library);
        json_text(json, "build_id", site->build_id);
    }
    if (site->flags & FRAME_JIT)
        json_literal(json, "jit", "true");
    if (site->flags & FRAME_INLINED)
        json_literal(json, "inlined", "true");
    json_close(json, '}');
}

/* Writes the frames in use, and returns 1 + the index of each. */
static uint32_t *write_frames(struct json *json, const struct view *view)
{
    uint32_t *numbers = xcalloc(view->sites.all.count, sizeof(*numbers));
    uint32_t count = 0;
    CLEANUP(id_list_deinit) id_list stack = {0};
    json_open(json, "frames", '[');
    for (size_t i = 0; i < row_count(view); i++) {
        view_unfold(view, row_at(view, i)->stack, &stack);
        vec_for_each (site, &stack) {
            if (!numbers[*site]) {
                numbers[*site] = ++count;
                write_frame(json, &view->sites.all.items[*site]);
            }
        }
    }
    json_close(json, ']');
    return numbers;
}

static void write_context(struct json *json, const struct profile *profile, const struct row *row)
{
    const struct context *context = &profile->contexts.items[row->context];
    json_number(json, "process", (context->process ?: profile->processes.count) - 1);
    json_known(json, "tid", context->tid);
    json_text(json, "thread", profile_text(profile, context->thread_name));
    json_text(json, "state", state_name(row->state));
    json_labels(json, "labels", profile, context->labels);
    json_labels(json, "context", profile, context->work);
}

/* A recording that did not count waits has no number for them, not even zero. */
static void write_waits(struct json *json, const struct view *view, uint64_t waits)
{
    if (view_counts_waits(view))
        json_number(json, "waits", waits);
}

/* Each metric of memory that the view has, summed over some of its rows. */
static void write_memory(struct json *json, const struct view *view, const uint32_t *rows,
                         size_t count)
{
    static const char *const keys[MEMORY_METRIC_COUNT] = {"objects", "bytes", "retained_objects",
                                                          "retained_bytes"};
    for (enum memory_metric metric = 0; metric < MEMORY_METRIC_COUNT; metric++) {
        uint32_t id = profile_find_memory_metric(view->profile, metric);
        if (!(view->selection->beside >> id & 1))
            continue;
        uint64_t sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += view_amount_of(view, &view->rows.items[rows[i]], id).weight;
        json_number(json, keys[metric], sum);
    }
}

static void write_run_estimate(struct json *json, const struct group *group,
                               struct run_estimate estimate)
{
    char each[32];
    snprintf(each, sizeof(each), "%.1f",
             (double)group->amount.weight / (double)(estimate.runs ?: 1));
    json_known(json, "runs", (int64_t)estimate.runs);
    json_literal(json, "weight_per_run", estimate.runs ? each : "null");
    if (estimate.runs && !estimate.is_exact)
        json_literal(json, "runs_estimated", "true");
}

static void write_stacks(struct json *json, const struct view *view, const uint32_t *frame_numbers)
{
    CLEANUP(id_list_deinit) id_list stack = {0};
    json_open(json, "stacks", '[');
    for (size_t i = 0; i < row_count(view); i++) {
        const struct row *row = row_at(view, i);
        json_break(json);
        json_open(json, NULL, '{');
        write_context(json, view->profile, row);
        json_amount(json, view, &row->amount);
        write_memory(json, view, &row->number, 1);
        write_waits(json, view, row->waits);
        if (row->is_idle)
            json_literal(json, "idle", "true");
        json_open(json, "frames", '[');
        view_unfold(view, row->stack, &stack);
        vec_for_each (site, &stack)
            json_number(json, NULL, frame_numbers[*site] - 1);
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_groups(struct json *json, const struct view *view)
{
    enum work_key key = key_work(&view->selection->by);
    CLEANUP(runs_deinit) struct runs runs = {0};
    CLEANUP(run_counts_deinit) struct run_counts counts = {0};
    if (work_key_has_runs(key) && view_is_of_time(view))
        runs_init(&runs, view);
    else if (work_key_has_runs(key))
        run_counts_init(&counts, view, key);
    json_break(json);
    json_open(json, "groups", '[');
    vec_for_each (group, &view->groups) {
        json_open(json, NULL, '{');
        json_text(json, "value", group->value);
        json_amount(json, view, &group->amount);
        write_memory(json, view, group->rows.items, group->rows.count);
        write_waits(json, view, group->waits);
        if (work_key_has_runs(key) && view_is_of_time(view))
            json_run_summary(json, runs_summary(&runs, key, group->value));
        else if (work_key_has_runs(key))
            write_run_estimate(json, group, run_counts_of(&counts, group->value));
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_extras(struct json *json, const struct view *view)
{
    if (!view_is_of_time(view)) {
        json_break(json);
        json_text(json, "metric", view->metric->name);
        json_text(json, "unit", unit_name(view->metric->unit));
    }
    if (view->selection->by.kind != KEY_NONE)
        write_groups(json, view);
    if (view->profile->notes.count) {
        json_break(json);
        json_open(json, "notes", '[');
        vec_for_each (note, &view->profile->notes)
            json_text(json, NULL, *note);
        json_close(json, ']');
    }
}

bool export_json(const struct report *report, FILE *out, struct error *err)
{
    (void)err;
    const struct view *view = report->view;
    const struct profile *profile = view->profile;
    struct json json = {.out = out};
    json_open(&json, NULL, '{');
    json_number(&json, "version", JSON_VERSION);
    json_text(&json, "mode", mode_name(profile->mode));
    json_text(&json, "sampler", profile_sampler(profile));
    json_known(&json, "rate", profile->rate);
    json_text(&json, "host", profile_fact(profile, "host"));
    json_known(&json, "start_unix_ns", (int64_t)profile->start_unix_ns);
    if (profile->untimed && !profile->duration_ns)
        json_literal(&json, "duration_ns", "null");
    else
        json_number(&json, "duration_ns", profile->duration_ns);
    json_break(&json);
    write_counters(&json, &profile->counters);
    json_break(&json);
    write_processes(&json, view);
    json_break(&json);
    AUTO_FREE uint32_t *frame_numbers = write_frames(&json, view);
    json_break(&json);
    write_stacks(&json, view, frame_numbers);
    json_break(&json);
    json_readings(&json, view);
    write_extras(&json, view);
    json_answers(&json, report);
    json_close(&json, '}');
    putc('\n', out);
    return true;
}
