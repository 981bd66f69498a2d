#include "cmd/gate_flags.h"
#include "cmd/source_flags.h"

static const struct option_row options[] = {
    HELP_TEXT("Usage: rbpf diff BASE HEAD [OPTIONS]\n"
              "\n"
              "Shows which methods got slower or faster. Each of BASE and HEAD is a profile, or a "
              "folder\n"
              "with one for each run. It takes several runs a side to tell a change from noise. "
              "The exit\n"
              "status does not depend on what is found; 'rbpf check' is the gate.\n"
              "\n"),
    OPTION_ROWS(gate_flag_rows),
    {0, "metric", "NAME", "what to compare, as in 'rbpf report'",
     CALLS_ON(reading_take_metric, struct gate_flags, reading)},
    OPTION_GROUP(source_flag_rows, struct gate_flags, options.source),
    HELP_TEXT("\n"
              "Examples:\n"
              "  rbpf diff profile.rbpf.old profile.rbpf\n"
              "  rbpf diff runs/base runs/head -o diff.html\n"),
    {0},
};

int cmd_diff(int argc, char **argv)
{
    CLEANUP(gate_flags_deinit) struct gate_flags flags = {0};
    struct error err;
    char **paths = options_parse(options, &flags, argc, argv, OPERANDS_ANYWHERE);
    if (argv + argc - paths != SIDE_COUNT)
        return usage_error(argv[0], "name two profiles or folders: the base, then the head");
    if (!gate_flags_finish(&flags, &err))
        return usage_error(argv[0], "%s", err.message);
    if (flags.options.source.is_wanted && flags.options.format->write != outcome_html)
        return usage_error(argv[0], SOURCE_NEEDS_PAGE);
    return gate_diff(&flags.options, paths[BASE], paths[HEAD], &err) ? STATUS_OK
                                                                     : command_failed(&err);
}
