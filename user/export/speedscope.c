/* speedscope's own format. It spells out the whole stack of every sample. */
#include "analysis/paths.h"
#include "analysis/timeline.h"
#include "base/text.h"
#include "export/describe.h"
#include "export/json_writer.h"
#include "export/report.h"

/* Past either, speedscope would hardly open the file, and equal stacks are added up instead. */
#define MAX_STEPS 10000000
#define MAX_THREADS 256

/* Samples in a row that have the same stack. */
struct path_run {
    uint32_t path;
    uint64_t value;
};

typedef VEC(struct path_run) run_list;

static void write_frames(struct json *json, const struct paths *paths)
{
    json_open(json, "shared", '{');
    json_open(json, "frames", '[');
    vec_for_each (entry, &paths->sites) {
        const struct site *site = *entry;
        const char *file = site->kind == FRAME_RUBY ? site->file : site->library;
        json_break(json);
        json_open(json, NULL, '{');
        json_text(json, "name", site->name);
        if (file)
            json_text(json, "file", file);
        if (site->kind == FRAME_RUBY && site->first_line)
            json_known(json, "line", site->first_line);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void write_profile(struct json *json, const struct view *view, const struct paths *paths,
                          const char *name, const run_list *runs)
{
    json_break(json);
    json_open(json, NULL, '{');
    json_text(json, "type", "sampled");
    json_text(json, "name", name);
    json_text(json, "unit", view->total.unit == UNIT_ITEMS ? "none" : unit_name(view->total.unit));
    json_open(json, "samples", '[');
    vec_for_each (run, runs) {
        const struct path *path = &paths->all.items[run->path];
        json_open(json, NULL, '[');
        for (uint32_t depth = 0; depth < path->length; depth++)
            json_number(json, NULL, paths->steps.items[path->offset + depth]);
        json_close(json, ']');
    }
    json_close(json, ']');
    uint64_t total = 0;
    json_open(json, "weights", '[');
    vec_for_each (run, runs) {
        json_number(json, NULL, run->value);
        total += run->value;
    }
    json_close(json, ']');
    json_number(json, "startValue", 0);
    json_number(json, "endValue", total);
    json_close(json, '}');
}

/* Returns how many frames the runs have in all. */
static uint64_t find_runs(const struct timeline *timeline, const struct lane *lane,
                          const struct paths *paths, run_list *runs)
{
    uint64_t steps = 0;
    runs->count = 0;
    for (const struct event *event = lane->events; event < lane->events + lane->event_count;
         event++) {
        uint32_t path = paths->of_row[event->row];
        if (!runs->count || runs->items[runs->count - 1].path != path) {
            vec_push(runs, (struct path_run){.path = path});
            steps += paths->all.items[path].length;
        }
        struct sample sample = timeline_sample(timeline, event);
        runs->items[runs->count - 1].value += view_amount(timeline->view, &sample).value;
    }
    return steps;
}

static bool fits_in_order(const struct timeline *timeline, const struct paths *paths,
                          run_list *runs)
{
    uint64_t steps = 0;
    vec_for_each (lane, &timeline->lanes)
        if (steps <= MAX_STEPS)
            steps += find_runs(timeline, lane, paths, runs);
    if (steps <= MAX_STEPS && timeline->lanes.count <= MAX_THREADS)
        return timeline->lanes.count > 0;
    message("too much for speedscope to show thread by thread in order of time, so equal stacks "
            "were added up. Narrow it with --where, --since or --until to keep the order");
    return false;
}

/* Returns the index of the busiest. */
static size_t write_threads(struct json *json, const struct timeline *timeline,
                            const struct paths *paths, run_list *runs)
{
    const struct profile *profile = timeline->view->profile;
    const struct lane *busiest = timeline->lanes.items;
    vec_for_each (lane, &timeline->lanes) {
        struct formatted room;
        AUTO_FREE char *process =
            describe_process(&profile->processes.items[lane->context->process]);
        AUTO_FREE char *name = xasprintf(
            "%s (%s)", thread_title(profile, lane->context, &room) ?: "all threads", process);
        find_runs(timeline, lane, paths, runs);
        write_profile(json, timeline->view, paths, name, runs);
        busiest = lane->value > busiest->value ? lane : busiest;
    }
    return (size_t)(busiest - timeline->lanes.items);
}

bool export_speedscope(const struct report *report, FILE *out, struct error *err)
{
    (void)err;
    const struct view *view = report->view;
    CLEANUP(paths_deinit) struct paths paths;
    paths_init(&paths, view, BY_METHOD, PATHS_WITH_GROUP | PATHS_WITH_STATE);
    CLEANUP(timeline_deinit) struct timeline timeline;
    timeline_init(&timeline, view);
    AUTO_FREE char *subject = describe_subject(view->profile);

    struct json json = {.out = out};
    json_open(&json, NULL, '{');
    json_text(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_text(&json, "exporter", "rbpf@" RBPF_VERSION);
    json_text(&json, "name", subject);
    write_frames(&json, &paths);
    json_open(&json, "profiles", '[');
    run_list runs = {0};
    size_t active = 0;
    if (fits_in_order(&timeline, &paths, &runs)) {
        active = write_threads(&json, &timeline, &paths, &runs);
    } else {
        runs.count = 0;
        for (uint32_t path = 0; path < paths.all.count; path++)
            vec_push(&runs, (struct path_run){path, paths.all.items[path].amount.value});
        write_profile(&json, view, &paths, "all threads", &runs);
    }
    vec_deinit(&runs);
    json_close(&json, ']');
    json_number(&json, "activeProfileIndex", active);
    json_close(&json, '}');
    putc('\n', out);
    return true;
}
