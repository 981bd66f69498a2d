#include <string.h>

#include "analysis/listing.h"
#include "base/output.h"
#include "base/text.h"
#include "cmd/reading.h"
#include "cmd/source_flags.h"
#include "export/absence.h"
#include "export/export.h"
#include "export/report.h"

struct request {
    struct reading reading;
    struct report_options options;
    const struct export_format *format;
    const char *output;
};

static void request_deinit(struct request *request)
{
    reading_deinit(&request->reading);
    vec_deinit(&request->options.source.folders);
}

static bool set_layout(struct request *request, enum text_layout layout, struct error *err)
{
    struct report_options *options = &request->options;
    if (options->layout != TEXT_METHODS && options->layout != layout)
        return fail(
            err,
            "choose one of --mine, --waits, --slowest, --memory, --lines, --by gem, --by file, "
            "--tree, and --callers or --callees");
    options->layout = layout;
    return true;
}

static bool take_format(void *settings, char *value, struct error *err)
{
    struct request *request = settings;
    request->format = export_format_by_name(value, err);
    return request->format != NULL;
}

static bool take_frames(void *settings, char *value, struct error *err)
{
    struct selection *selection = &((struct request *)settings)->reading.selection;
    for (selection->frames = 0; selection->frames <= FRAMES_ALL; selection->frames++)
        if (strcmp(value, frames_shown_name(selection->frames)) == 0)
            return true;
    return fail(err, "--frames takes ruby, mixed or all, not '%s'", value);
}

static bool take_by(void *settings, char *value, struct error *err)
{
    struct request *request = settings;
    struct key *by = &request->reading.selection.by;
    if (strcmp(value, "gem") == 0 || strcmp(value, "file") == 0)
        return set_layout(request, value[0] == 'g' ? TEXT_GEMS : TEXT_FILES, err);
    if (by->kind != KEY_NONE)
        return fail(err, "--by takes one key; narrow by the other with --where");
    return key_parse(value, by, err) ||
           fail(err, "--by takes gem, file, " KEY_NAMES ", not '%s'", value);
}

static bool take_lines(void *settings, char *value, struct error *err)
{
    (void)value;
    return set_layout(settings, TEXT_LINES, err);
}

static bool take_mine(void *settings, char *value, struct error *err)
{
    (void)value;
    return set_layout(settings, TEXT_MINE, err);
}

static bool take_waits(void *settings, char *value, struct error *err)
{
    (void)value;
    return set_layout(settings, TEXT_WAITS, err);
}

static bool take_slowest(void *settings, char *value, struct error *err)
{
    (void)value;
    return set_layout(settings, TEXT_SLOWEST, err);
}

static bool take_memory(void *settings, char *value, struct error *err)
{
    (void)value;
    return set_layout(settings, TEXT_MEMORY, err);
}

static bool take_tree(void *settings, char *value, struct error *err)
{
    (void)value;
    return set_layout(settings, TEXT_TREE, err);
}

static bool take_callers(void *settings, char *value, struct error *err)
{
    ((struct request *)settings)->options.callers = value;
    return set_layout(settings, TEXT_CALLS, err);
}

static bool take_callees(void *settings, char *value, struct error *err)
{
    ((struct request *)settings)->options.callees = value;
    return set_layout(settings, TEXT_CALLS, err);
}

static bool take_min_percent(void *settings, char *value, struct error *err)
{
    struct report_options *options = &((struct request *)settings)->options;
    char *end;
    options->min_percent = strtod(value, &end);
    return (options->min_percent > 0 && options->min_percent <= 100 &&
            (!*end || strcmp(end, "%") == 0)) ||
           fail(err, "--min-percent takes a number above 0 and up to 100, not '%s'", value);
}

static const struct option_row option_rows[] = {
    HELP_TEXT(
        "Usage: rbpf report [FILE|DIR]... [OPTIONS]\n"
        "\n"
        "Shows where the time or the memory went. It reads rbpf's files, those of stackprof,\n"
        "Vernier, pf2, rperf and rbspy, and speedscope, pprof and collapsed files, gzipped or "
        "not.\n"
        "It merges several. The default is " DEFAULT_PROFILE ".\n"
        "\n"),
    {'o', "output", "FILE", "write to FILE, in the format that its suffix names",
     SETS_TEXT(struct request, output)},
    {0, "format", "NAME",
     "text (.txt), html, svg, pprof (.pb.gz), collapsed, json,\n"
     "speedscope (.speedscope.json), firefox (.firefox.json) or rbpf",
     CALLS(take_format)},
    {0, "frames", "WHICH", "ruby; mixed (the default), which adds native code; or all",
     CALLS(take_frames)},
    {0, "by", "KEY",
     "group by endpoint, job, test, query, require, class,\npid, thread, state, container or "
     "label.KEY",
     CALLS(take_by)},
    {0, "no-fold", NULL,
     "in trees and flame graphs, keep long runs of library\nframes; in the page, recursion too",
     SETS_TRUE(struct request, options.no_fold)},
    OPTION_GROUP(source_flag_rows, struct request, options.source),
    {'v', "verbose", NULL, "all that is known of the recording, and harmless gaps in it",
     SETS_TRUE(struct request, options.verbose)},
    OPTION_GROUP(reading_options, struct request, reading),
    HELP_TEXT("\nIn text and JSON:\n"),
    {0, "mine", NULL, "the lines of your own code, and what each called", CALLS(take_mine)},
    {0, "waits", NULL, "how often and how long threads blocked, and on what", CALLS(take_waits)},
    {0, "slowest", NULL, "the slowest requests, jobs and tests, for --where run=ID",
     CALLS(take_slowest)},
    {0, "memory", NULL, "resident size, live objects and GC runs over time", CALLS(take_memory)},
    HELP_TEXT("\nIn text, instead of the hottest methods:\n"),
    {0, "lines", NULL, "the hottest lines; in collapsed stacks, add files and lines",
     CALLS(take_lines)},
    {0, "by", "gem|file", "the hottest gems or files", HELP_ONLY},
    {0, "tree", NULL, "the call tree", CALLS(take_tree)},
    {0, "callers", "PATTERN", "who calls a method", CALLS(take_callers)},
    {0, "callees", "PATTERN", "what it calls", CALLS(take_callees)},
    {0, "sort", "self|total", "the order of a table (self)",
     CALLS_ON(reading_take_sort, struct request, reading)},
    {'n', "limit", "ROWS", "the length of a table (30; 0 for all)",
     CALLS_ON(reading_take_limit, struct request, reading)},
    {0, "min-percent", "P", "the smallest call or file in a tree (1)", CALLS(take_min_percent)},
    HELP_TEXT("\n"
              "Examples:\n"
              "  rbpf report -o profile.html\n"
              "  rbpf report --where 'endpoint=PostsController#index' --mine\n"
              "  rbpf report --where state=gc --lines\n"
              "  rbpf report --metric retained-objects --mine\n"
              "  rbpf report --focus PostsController --by gem\n"
              "  rbpf report /var/lib/rbpf --since 14:00 --until 14:10\n"),
    {0},
};

static bool choose_format(struct request *request, struct error *err)
{
    bool is_stream =
        strcmp(request->output, "-") == 0 || text_starts_with(request->output, "/dev/");
    if (!request->format)
        request->format = export_format_by_path(request->output, err);
    if (!request->format && !is_stream)
        return fail_advise(err, "Or give --format");
    if (!request->format)
        request->format = export_format_by_name("text", err);

    return true;
}

static bool check_layout(const struct request *request, struct error *err)
{
    enum text_layout layout = request->options.layout;
    const struct key *by = &request->reading.selection.by;
    bool is_text = request->format->write == export_text;
    if (request->options.source.is_wanted && request->format->write != export_html)
        return fail(err, SOURCE_NEEDS_PAGE);
    if (layout >= TEXT_MINE && !is_text && request->format->write != export_json)
        return fail(err,
                    "--mine, --waits, --slowest and --memory are for the text format and for JSON");
    /* Formats other than collapsed stacks carry lines in any case. */
    if (layout > TEXT_LINES && layout < TEXT_MINE && !is_text)
        return fail(err,
                    "--by gem, --by file, --tree, --callers and --callees are for the text format");
    if (layout == TEXT_SLOWEST && by->kind != KEY_NONE && !work_key_has_runs(key_work(by)))
        return fail(err, "--slowest takes --by endpoint, job or test; narrow it with --where");
    if (layout == TEXT_MEMORY && by->kind != KEY_NONE)
        return fail(err, "--memory is by process; choose one with --where pid=PID");
    if (layout == TEXT_CALLS && by->kind != KEY_NONE)
        return fail(err, "--callers and --callees cannot be grouped; narrow them with --where");
    return true;
}

static bool write_report(struct request *request, char **paths, struct error *err)
{
    CLEANUP(output_deinit) struct output output = {0};
    if (!output_open(&output, request->output, err))
        return false;
    if (request->format->binary && isatty(fileno(output.file)))
        return fail(err, "%s is a binary format. Write it to a file with -o",
                    request->format->name);
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    request->options.selection = request->reading.selection;
    request->options.order = request->reading.order;
    request->options.limit = request->reading.limit;
    if (!reading_load(&request->reading, paths, &profile, err))
        return false;
    const struct source_request *source = &request->options.source;
    if (source->is_wanted && !listing_prepare(&source->folders, err))
        return false;
    tell_absent_keys(&profile, &request->options.selection);
    return export_profile(&profile, request->format, &request->options, output.file, err) &&
           output_finish(&output, err);
}

int cmd_report(int argc, char **argv)
{
    CLEANUP(request_deinit) struct request request = {.output = "-"};
    struct error err;
    char **paths = options_parse(option_rows, &request, argc, argv, OPERANDS_ANYWHERE);
    if (!reading_finish(&request.reading, &err) || !choose_format(&request, &err) ||
        !check_layout(&request, &err))
        return usage_error(argv[0], "%s", err.message);
    return write_report(&request, paths, &err) ? STATUS_OK : command_failed(&err);
}
