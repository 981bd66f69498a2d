#include "cmd/judging.h"

static const char help[] =
    "Usage: rbpf diff BASE HEAD [OPTIONS]\n"
    "\n"
    "Shows which methods got slower or faster. Each of BASE and HEAD is a profile, or a folder\n"
    "with one for each run. It takes several runs a side to tell a change from noise. The exit\n"
    "status does not depend on what is found; 'rbpf check' is the gate.\n"
    "\n" JUDGING_HELP "\n"
    "Examples:\n"
    "  rbpf diff profile.rbpf.old profile.rbpf\n"
    "  rbpf diff runs/base runs/head -o diff.html\n";

static const struct option flags[] = {
    JUDGING_FLAGS,
    {"help", no_argument, NULL, 'h'},
    {0},
};

static bool diff(struct judging *judging, char **paths, struct error *err)
{
    struct outcome *outcome = &judging->outcome;
    struct series *series = judging->series;
    if (!output_open(&judging->output, judging->path, err))
        return false;
    for (enum side side = BASE; side < SIDE_COUNT; side++) {
        outcome->subjects[side] = paths[side];
        if (!series_load(&series[side], paths[side], err))
            return false;
    }
    if (!judging_compare(judging, series_are_interleaved(&series[BASE], &series[HEAD]), err))
        return false;
    outcome_conclude(outcome, verdict_at_end(&outcome->comparison.assessment, outcome->threshold));
    return judging_write(judging, judging->format, &judging->output, err);
}

int cmd_diff(int argc, char **argv)
{
    CLEANUP(judging_deinit) struct judging judging;
    struct error err;
    judging_init(&judging);
    for (int option; (option = next_option(argc, argv, flags, help, false)) != -1;) {
        if (!judging_take_option(&judging, option, optarg, &err))
            return usage_error(argv[0], "%s", err.message);
    }
    if (argc - optind != SIDE_COUNT)
        return usage_error(argv[0], "name two profiles or folders: the base, then the head");
    if (!judging_choose_format(&judging, &err))
        return usage_error(argv[0], "%s", err.message);
    return diff(&judging, argv + optind, &err) ? STATUS_OK : command_failed(&err);
}
