#include "export/annotate.h"

#include "analysis/listing.h"
#include "base/output.h"
#include "base/text.h"
#include "cmd/reading.h"
#include "export/absence.h"
#include "profile/foreign_facts.h"

struct request {
    struct reading reading;
    struct annotate_options options;
};

static void request_deinit(struct request *request)
{
    reading_deinit(&request->reading);
    vec_deinit(&request->options.source_folders);
}

static bool take_source_dir(void *settings, char *value, struct error *err)
{
    (void)err;
    vec_push(&((struct request *)settings)->options.source_folders, value);
    return true;
}

static const struct option_row option_rows[] = {
    HELP_TEXT(
        "Usage: rbpf annotate [FILE|DIR]... [OPTIONS]\n"
        "\n"
        "Shows Ruby source with the time or memory beside each line, hottest methods first. It "
        "reads\n"
        "what 'rbpf report' reads. Under sudo it shows only source that you may read yourself.\n"
        "\n"),
    {0, "method", "PATTERN", "only the methods that match, by name or by path",
     SETS_TEXT(struct request, options.method)},
    {0, "source-dir", "DIR", "look for the source here first; may be repeated",
     CALLS(take_source_dir)},
    {0, "sort", "self|total", "the order of the methods (self)",
     CALLS_ON(reading_take_sort, struct request, reading)},
    {'n', "limit", "COUNT", "how many methods (10; 0 for all)",
     CALLS_ON(reading_take_limit, struct request, reading)},
    OPTION_GROUP(reading_options, struct request, reading),
    HELP_TEXT("\n"
              "Examples:\n"
              "  rbpf annotate --method 'PostsController#index'\n"
              "  rbpf annotate production.rbpf --source-dir . --method app/ --sort total\n"),
    {0},
};

static bool show(struct request *request, char **paths, struct error *err)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    if (!reading_load(&request->reading, paths, &profile, err) ||
        !listing_prepare(&request->options.source_folders, err))
        return false;
    struct selection *selection = &request->reading.selection;
    if (!metric_choose(&profile, selection->metric_name, &selection->metric, err))
        return false;
    selection->for_people = true;
    tell_absent_keys(&profile, selection);
    /* The notes on another profiler's file say how far its figures can be trusted. */
    for (size_t i = 0; profile_fact(&profile, FACT_IMPORTED) && i < profile.notes.count; i++)
        message("%s", profile.notes.items[i]);
    request->options.order = request->reading.order;
    request->options.limit = request->reading.limit;
    CLEANUP(output_deinit) struct output output = {0};
    CLEANUP(view_deinit) struct view view;
    return view_init(&view, &profile, selection, err) && output_open(&output, "-", err) &&
           annotate(&view, &request->options, output.file, err) && output_finish(&output, err);
}

int cmd_annotate(int argc, char **argv)
{
    CLEANUP(request_deinit) struct request request = {0};
    struct error err;
    char **paths = options_parse(option_rows, &request, argc, argv, OPERANDS_ANYWHERE);
    if (!reading_finish(&request.reading, &err))
        return usage_error(argv[0], "%s", err.message);
    return show(&request, paths, &err) ? STATUS_OK : command_failed(&err);
}
