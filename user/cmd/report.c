#include <string.h>

#include "base/output.h"
#include "base/text.h"
#include "cmd/reading.h"
#include "export/export.h"
#include "export/report.h"

static const char help[] =
    "Usage: rbpf report [FILE|DIR]... [OPTIONS]\n"
    "\n"
    "Shows where the time went. It reads rbpf, pprof and collapsed files, gzipped or not, and\n"
    "merges several. The default is " DEFAULT_PROFILE ".\n"
    "\n"
    "  -o, --output FILE      write to FILE, in the format that its suffix names\n"
    "      --format NAME      text (.txt), html, svg, pprof (.pb.gz), collapsed, json,\n"
    "                         speedscope (.speedscope.json), firefox (.firefox.json) or rbpf\n"
    "      --frames WHICH     ruby; mixed (the default), which adds native code; or all\n"
    "      --by KEY           group by pid, thread, state, container or label.KEY\n"
    "      --no-fold          in trees and flame graphs, keep long runs of library frames\n"
    "\n" READING_HELP "\n"
    "In text, instead of the hottest methods:\n"
    "      --lines            the hottest lines; in collapsed stacks, add files and lines\n"
    "      --by gem|file      the hottest gems or files\n"
    "      --tree             the call tree\n"
    "      --callers PATTERN  who calls a method\n"
    "      --callees PATTERN  what it calls\n"
    "      --sort self|total  the order of a table (self)\n"
    "  -n, --limit ROWS       the length of a table (30; 0 for all)\n"
    "      --min-percent P    the smallest call in the tree (1)\n"
    "\n"
    "Examples:\n"
    "  rbpf report -o profile.html\n"
    "  rbpf report --where state=gc --lines\n"
    "  rbpf report --focus PostsController --by gem\n"
    "  rbpf report /var/lib/rbpf --since 14:00 --until 14:10\n";

enum {
    OPTION_FORMAT = READING_OPTIONS_END,
    OPTION_FRAMES,
    OPTION_BY,
    OPTION_LINES,
    OPTION_TREE,
    OPTION_CALLERS,
    OPTION_CALLEES,
    OPTION_NO_FOLD,
    OPTION_MIN_PERCENT,
};

static const struct option flags[] = {
    {"output", required_argument, NULL, 'o'},
    {"format", required_argument, NULL, OPTION_FORMAT},
    {"frames", required_argument, NULL, OPTION_FRAMES},
    {"by", required_argument, NULL, OPTION_BY},
    {"lines", no_argument, NULL, OPTION_LINES},
    {"tree", no_argument, NULL, OPTION_TREE},
    {"callers", required_argument, NULL, OPTION_CALLERS},
    {"callees", required_argument, NULL, OPTION_CALLEES},
    {"no-fold", no_argument, NULL, OPTION_NO_FOLD},
    {"min-percent", required_argument, NULL, OPTION_MIN_PERCENT},
    READING_OPTIONS,
    {0},
};

struct request {
    struct reading reading;
    struct report_options options;
    const struct export_format *format;
    const char *output;
};

static void request_deinit(struct request *request)
{
    reading_deinit(&request->reading);
}

static bool set_layout(struct report_options *options, enum text_layout layout, struct error *err)
{
    if (options->layout != TEXT_METHODS && options->layout != layout)
        return fail(
            err, "choose one of --lines, --by gem, --by file, --tree, and --callers or --callees");
    options->layout = layout;
    return true;
}

static bool set_frames(struct selection *selection, const char *value, struct error *err)
{
    for (selection->frames = 0; selection->frames <= FRAMES_ALL; selection->frames++)
        if (strcmp(value, frames_shown_name(selection->frames)) == 0)
            return true;
    return fail(err, "--frames takes ruby, mixed or all, not '%s'", value);
}

static bool set_by(struct request *request, const char *value, struct error *err)
{
    struct key *by = &request->reading.selection.by;
    if (strcmp(value, "gem") == 0 || strcmp(value, "file") == 0)
        return set_layout(&request->options, value[0] == 'g' ? TEXT_GEMS : TEXT_FILES, err);
    if (by->kind != KEY_NONE)
        return fail(err, "--by takes one key; narrow by the other with --where");
    return key_parse(value, by, err) ||
           fail(err, "--by takes pid, thread, state, container, label.KEY, gem or file, not '%s'",
                value);
}

static bool set_min_percent(struct report_options *options, const char *value, struct error *err)
{
    char *end;
    options->min_percent = strtod(value, &end);
    return (options->min_percent > 0 && options->min_percent <= 100 &&
            (!*end || strcmp(end, "%") == 0)) ||
           fail(err, "--min-percent takes a number above 0 and up to 100, not '%s'", value);
}

static bool take_option(struct request *request, int option, char *value, struct error *err)
{
    struct report_options *options = &request->options;
    switch (option) {
    case 'o':
        request->output = value;
        return true;
    case OPTION_FORMAT:
        request->format = export_format_by_name(value, err);
        return request->format != NULL;
    case OPTION_FRAMES:
        return set_frames(&request->reading.selection, value, err);
    case OPTION_BY:
        return set_by(request, value, err);
    case OPTION_LINES:
        return set_layout(options, TEXT_LINES, err);
    case OPTION_TREE:
        return set_layout(options, TEXT_TREE, err);
    case OPTION_CALLERS:
    case OPTION_CALLEES:
        *(option == OPTION_CALLERS ? &options->callers : &options->callees) = value;
        return set_layout(options, TEXT_CALLS, err);
    case OPTION_NO_FOLD:
        options->no_fold = true;
        return true;
    case OPTION_MIN_PERCENT:
        return set_min_percent(options, value, err);
    default:
        return reading_option(&request->reading, option, value, err);
    }
}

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

    /* Formats other than collapsed stacks carry lines in any case. */
    enum text_layout layout = request->options.layout;
    if (layout != TEXT_METHODS && layout != TEXT_LINES && request->format->write != export_text)
        return fail(err,
                    "--by gem, --by file, --tree, --callers and --callees are for the text format");
    if (layout == TEXT_CALLS && request->reading.selection.by.kind != KEY_NONE)
        return fail(err, "--callers and --callees cannot be grouped; narrow them with --where");
    return true;
}

static bool write_report(struct request *request, int count, char **paths, struct error *err)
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
    return reading_load(&request->reading, count, paths, &profile, err) &&
           export_profile(&profile, request->format, &request->options, output.file, err) &&
           output_finish(&output, err);
}

int cmd_report(int argc, char **argv)
{
    CLEANUP(request_deinit) struct request request = {.output = "-"};
    struct error err;
    for (int option; (option = next_option(argc, argv, flags, help, false)) != -1;) {
        if (!take_option(&request, option, optarg, &err))
            return usage_error(argv[0], "%s", err.message);
    }
    if (!reading_finish(&request.reading, &err) || !choose_format(&request, &err))
        return usage_error(argv[0], "%s", err.message);
    return write_report(&request, argc - optind, argv + optind, &err) ? STATUS_OK
                                                                      : command_failed(&err);
}
