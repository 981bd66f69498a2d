/* The Firefox Profiler's "processed" format. */
#include <string.h>

#include "analysis/work.h"
#include "base/clock.h"
#include "export/describe.h"
#include "export/firefox_table.h"
#include "export/firefox_thread.h"

/* The first in which threads share their tables. The profiler upgrades every older version. */
#define PROCESSED_VERSION 60
#define GECKO_VERSION 33

static uint32_t firefox_string(struct firefox *firefox, const char *text)
{
    return strings_intern(&firefox->strings, text, strlen(text));
}

static void write_categories(struct json *json)
{
    /* The profiler knows these names only, and takes the grey one for its default. */
    static const char *const colours[CATEGORY_COUNT] = {
        [CATEGORY_APPLICATION] = "orange", [CATEGORY_GEM] = "blue",      [CATEGORY_CORE] = "green",
        [CATEGORY_NATIVE] = "yellow",      [CATEGORY_KERNEL] = "purple", [CATEGORY_GC] = "red",
        [CATEGORY_WAIT] = "lightblue",     [CATEGORY_OTHER] = "grey",
    };
    json_open(json, "categories", '[');
    for (enum category category = 0; category < CATEGORY_COUNT; category++) {
        json_open(json, NULL, '{');
        json_text(json, "name", category_name(category));
        json_text(json, "color", colours[category]);
        json_literal(json, "subcategories", "[\"Other\",\"JIT\"]");
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_section(struct json *json, const char *title, description lines)
{
    json_open(json, NULL, '{');
    json_text(json, "label", title);
    json_open(json, "entries", '[');
    vec_for_each (line, &lines) {
        json_open(json, NULL, '{');
        json_text(json, "label", line->name);
        json_text(json, "format", "string");
        json_text(json, "value", line->value);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
    description_deinit(&lines);
}

/* What rbpf needs to read the file back, and the format has no place for. */
static void write_own_meta(struct firefox *firefox)
{
    struct json *json = &firefox->json;
    const struct view *view = firefox->timeline.view;
    json_open(json, "rbpf", '{');
    json_text(json, "mode", mode_name(view->profile->mode));
    json_number(json, "rate", view->profile->rate);
    json_number(json, "intervalNs", firefox->interval_ns);
    json_text(json, "metric", view->metric->name);
    json_text(json, "unit", unit_name(view->metric->unit));
    json_truth(json, "level", view->metric->is_level);
    json_truth(json, "timed", !view->profile->untimed);
    json_truth(json, "weighted", !view_is_unweighted(view));
    json_close(json, '}');
}

static void write_meta(struct firefox *firefox)
{
    struct json *json = &firefox->json;
    const struct view *view = firefox->timeline.view;
    AUTO_FREE char *subject = describe_subject(view->profile);
    json_open(json, "meta", '{');
    json_number(json, "version", GECKO_VERSION);
    json_number(json, "preprocessedProfileVersion", PROCESSED_VERSION);
    json_text(json, "product", subject);
    json_text(json, "importedFrom", "rbpf " RBPF_VERSION);
    json_milliseconds(json, "interval", firefox->interval_ns);
    json_milliseconds(json, "startTime", view->profile->start_unix_ns);
    json_number(json, "processType", 0);
    json_number(json, "stackwalk", 1);
    json_literal(json, "symbolicated", "true");
    json_literal(json, "symbolicationNotSupported", "true");
    json_literal(json, "sampleUnits",
                 "{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"}");
    json_literal(json, "markerSchema", FIREFOX_MARKER_SCHEMA);
    write_categories(json);
    write_own_meta(firefox);
    json_open(json, "extra", '[');
    write_section(json, "Recording", describe_recording(view, false));
    write_section(json, "Counters", describe_counters(view->profile));
    json_close(json, ']');
    json_close(json, '}');
    json_break(json);
}

/* Paths are sorted, so each adds to the table just the steps that it does not share. */
static void write_stacks(struct firefox *firefox)
{
    struct json *json = &firefox->json;
    const struct paths *paths = &firefox->paths;
    json_open(json, "stackTable", '{');
    json_open(json, "frame", '[');
    vec_for_each (path, &paths->all)
        for (uint32_t depth = path->shared; depth < path->length; depth++)
            json_number(json, NULL, paths->steps.items[path->offset + depth]);
    json_close(json, ']');

    CLEANUP(id_list_deinit) id_list open = {0};
    uint32_t count = 0;
    json_open(json, "prefix", '[');
    vec_for_each (path, &paths->all) {
        vec_reserve(&open, path->length);
        for (open.count = path->shared; open.count < path->length;) {
            if (open.count)
                json_number(json, NULL, open.items[open.count - 1]);
            else
                json_literal(json, NULL, "null");
            vec_push(&open, count++);
        }
        vec_push(&firefox->stack_of_path, count - 1);
    }
    json_close(json, ']');
    firefox_end_table(json, count);
}

static void write_frames(struct firefox *firefox, const struct buckets *methods)
{
    struct json *json = &firefox->json;
    const struct paths *paths = &firefox->paths;
    size_t count = paths->sites.count;
    json_open(json, "frameTable", '{');
    json_open(json, "func", '[');
    vec_for_each (site, &paths->sites)
        json_number(json, NULL, methods->of_site[*site - firefox->timeline.view->sites.all.items]);
    json_close(json, ']');
    json_open(json, "category", '[');
    vec_for_each (site, &paths->sites)
        json_number(json, NULL, (*site)->category);
    json_close(json, ']');
    json_open(json, "subcategory", '[');
    vec_for_each (site, &paths->sites)
        json_number(json, NULL, (*site)->flags & FRAME_JIT ? 1 : 0);
    json_close(json, ']');
    json_open(json, "line", '[');
    vec_for_each (site, &paths->sites)
        json_known(json, NULL, (*site)->kind == FRAME_CFUNC ? 0 : (*site)->line);
    json_close(json, ']');
    firefox_repeat(json, "address", "-1", count);
    firefox_repeat(json, "inlineDepth", "0", count);
    firefox_repeat(json, "innerWindowID", "0", count);
    firefox_repeat(json, "nativeSymbol", "null", count);
    firefox_repeat(json, "column", "null", count);
    firefox_end_table(json, count);
}

/* Writes the `source` column of the functions, and returns each source's file name. */
static id_list write_function_sources(struct firefox *firefox, const struct buckets *methods)
{
    id_list files = {0};
    CLEANUP(map_deinit) struct map index = {0};
    json_open(&firefox->json, "source", '[');
    vec_for_each (id, &methods->sites) {
        const struct site *site = &firefox->timeline.view->sites.all.items[*id];
        const char *path = site->kind == FRAME_CFUNC ? NULL : site->file ?: site->library;
        if (!path) {
            json_literal(&firefox->json, NULL, "null");
            continue;
        }
        uint32_t file = firefox_string(firefox, path);
        if (!map_get_number(&index, file)) {
            vec_push(&files, file);
            map_put_number(&index, file, files.count);
        }
        json_number(&firefox->json, NULL, map_get_number(&index, file) - 1);
    }
    json_close(&firefox->json, ']');
    return files;
}

/* Ruby stands where the profiler has JavaScript, so that its "JavaScript only" shows Ruby only. */
static void write_functions(struct firefox *firefox, const struct buckets *methods)
{
    struct json *json = &firefox->json;
    const struct site *sites = firefox->timeline.view->sites.all.items;
    size_t count = methods->sites.count;
    json_open(json, "funcTable", '{');
    json_open(json, "name", '[');
    vec_for_each (id, &methods->sites)
        json_number(json, NULL, firefox_string(firefox, sites[*id].name));
    json_close(json, ']');
    json_open(json, "isJS", '[');
    vec_for_each (id, &methods->sites)
        json_literal(json, NULL, site_is_native(&sites[*id]) ? "false" : "true");
    json_close(json, ']');
    json_open(json, "lineNumber", '[');
    vec_for_each (id, &methods->sites)
        json_known(json, NULL, sites[*id].kind == FRAME_CFUNC ? 0 : sites[*id].first_line);
    json_close(json, ']');
    CLEANUP(id_list_deinit) id_list files = write_function_sources(firefox, methods);
    firefox_repeat(json, "relevantForJS", "false", count);
    firefox_repeat(json, "resource", "-1", count);
    firefox_repeat(json, "columnNumber", "null", count);
    firefox_end_table(json, count);

    json_open(json, "sources", '{');
    json_open(json, "filename", '[');
    vec_for_each (file, &files)
        json_number(json, NULL, *file);
    json_close(json, ']');
    firefox_repeat(json, "uuid", "null", files.count);
    firefox_end_table(json, files.count);
}

static void write_shared(struct firefox *firefox)
{
    struct json *json = &firefox->json;
    CLEANUP(buckets_deinit) struct buckets methods;
    buckets_init(&methods, &firefox->timeline.view->sites, BY_METHOD);
    json_open(json, "shared", '{');
    write_stacks(firefox);
    write_frames(firefox, &methods);
    write_functions(firefox, &methods);
    json_literal(json, "resourceTable",
                 "{\"lib\":[],\"name\":[],\"host\":[],\"type\":[],\"length\":0}");
    json_literal(json, "nativeSymbols",
                 "{\"libIndex\":[],\"address\":[],\"name\":[],\"functionSize\":[],\"length\":0}");
    json_open(json, "stringArray", '[');
    vec_for_each (text, &firefox->strings.texts)
        json_text(json, NULL, *text ?: "");
    json_close(json, ']');
    json_close(json, '}');
}

/* The strings are written before the threads whose markers have them. */
static void name_work(struct firefox *firefox, const struct profile *profile)
{
    CLEANUP(id_list_deinit) id_list labels = {0};
    vec_for_each (run, &profile->runs)
        vec_push(&labels, run->work);
    for (uint32_t context = 0; context < profile->contexts.count; context++)
        if (work_value(profile, context, WORK_QUERY))
            vec_push(&labels, profile->contexts.items[context].work);
    firefox->work_names = xcalloc(profile->labels.count, sizeof(uint32_t));
    vec_for_each (label, &labels)
        if (*label)
            firefox->work_names[*label] = firefox_string(
                firefox, profile_text(profile, profile->labels.items[*label].value) ?: "");
}

bool export_firefox(const struct report *report, FILE *out, struct error *err)
{
    (void)err;
    const struct view *view = report->view;
    struct firefox firefox = {.json = {.out = out},
                              .interval_ns =
                                  view->profile->rate ? NS_PER_S / view->profile->rate : NS_PER_MS};
    strings_init(&firefox.strings);
    for (enum thread_state state = 0; state < STATE_COUNT; state++)
        firefox.marker_names[state] = firefox_string(&firefox, firefox_marker_name(state) ?: "");
    name_work(&firefox, view->profile);
    paths_init(&firefox.paths, view, BY_SITE, PATHS_WITH_GROUP | PATHS_WITH_STATE);
    timeline_init(&firefox.timeline, view);

    json_open(&firefox.json, NULL, '{');
    write_meta(&firefox);
    json_literal(&firefox.json, "libs", "[]");
    write_shared(&firefox);
    json_open(&firefox.json, "threads", '[');
    vec_for_each (lane, &firefox.timeline.lanes)
        firefox_write_thread(&firefox, lane);
    json_close(&firefox.json, ']');
    json_close(&firefox.json, '}');
    putc('\n', out);

    timeline_deinit(&firefox.timeline);
    paths_deinit(&firefox.paths);
    strings_deinit(&firefox.strings);
    vec_deinit(&firefox.stack_of_path);
    free(firefox.work_names);
    map_deinit(&firefox.pids);
    map_deinit(&firefox.tids);
    return true;
}
