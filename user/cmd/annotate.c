#include "export/annotate.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/output.h"
#include "base/user.h"
#include "cmd/reading.h"

static const char help[] =
    "Usage: rbpf annotate [FILE|DIR]... [OPTIONS]\n"
    "\n"
    "Shows Ruby source with the time beside each line, hottest methods first. It reads what\n"
    "'rbpf report' reads. Under sudo it shows only source that you may read yourself.\n"
    "\n"
    "      --method PATTERN   only the methods that match, by name or by path\n"
    "      --source-dir DIR   look for the source here first; may be repeated\n"
    "      --sort self|total  the order of the methods (self)\n"
    "  -n, --limit COUNT      how many methods (10; 0 for all)\n"
    "\n" READING_HELP "\n"
    "Examples:\n"
    "  rbpf annotate --method 'PostsController#index'\n"
    "  rbpf annotate production.rbpf --source-dir . --method app/ --sort total\n";

enum {
    OPTION_METHOD = READING_OPTIONS_END,
    OPTION_SOURCE_DIR
};

static const struct option flags[] = {
    {"method", required_argument, NULL, OPTION_METHOD},
    {"source-dir", required_argument, NULL, OPTION_SOURCE_DIR},
    READING_OPTIONS,
    {0},
};

struct request {
    struct reading reading;
    struct annotate_options options;
};

static void request_deinit(struct request *request)
{
    reading_deinit(&request->reading);
    vec_deinit(&request->options.source_folders);
}

static bool check_folders(const text_list *folders, struct error *err)
{
    struct stat status;
    vec_for_each (folder, folders) {
        errno = ENOTDIR;
        if (stat(*folder, &status) != 0 || !S_ISDIR(status.st_mode))
            return fail_errno(err, "cannot use --source-dir %s", *folder);
    }
    return true;
}

static bool show(struct request *request, int count, char **paths, struct error *err)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    /* The profile was named by the user, but the paths inside it by whoever made it. */
    if (!reading_load(&request->reading, count, paths, &profile, err) ||
        !become_invoking_user(err) || !check_folders(&request->options.source_folders, err))
        return false;
    request->options.order = request->reading.order;
    request->options.limit = request->reading.limit;
    CLEANUP(output_deinit) struct output output = {0};
    CLEANUP(view_deinit) struct view view;
    return view_init(&view, &profile, &request->reading.selection, err) &&
           output_open(&output, "-", err) && annotate(&view, &request->options, output.file, err) &&
           output_finish(&output, err);
}

int cmd_annotate(int argc, char **argv)
{
    CLEANUP(request_deinit) struct request request = {0};
    struct error err;
    for (int option; (option = next_option(argc, argv, flags, help, false)) != -1;) {
        if (option == OPTION_METHOD)
            request.options.method = optarg;
        else if (option == OPTION_SOURCE_DIR)
            vec_push(&request.options.source_folders, optarg);
        else if (!reading_option(&request.reading, option, optarg, &err))
            return usage_error(argv[0], "%s", err.message);
    }
    if (!reading_finish(&request.reading, &err))
        return usage_error(argv[0], "%s", err.message);
    return show(&request, argc - optind, argv + optind, &err) ? STATUS_OK : command_failed(&err);
}
