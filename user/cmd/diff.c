#include "gate/gate.h"

static const char help[] =
    "Usage: rbpf diff BASE HEAD [OPTIONS]\n"
    "\n"
    "Shows which methods got slower or faster. Each of BASE and HEAD is a profile, or a folder\n"
    "with one for each run. It takes several runs a side to tell a change from noise. The exit\n"
    "status does not depend on what is found; 'rbpf check' is the gate.\n"
    "\n" GATE_HELP "\n"
    "Examples:\n"
    "  rbpf diff profile.rbpf.old profile.rbpf\n"
    "  rbpf diff runs/base runs/head -o diff.html\n";

static const struct option flags[] = {
    GATE_FLAGS,
    {"help", no_argument, NULL, 'h'},
    {0},
};

static bool diff(struct gate *gate, char **paths, struct error *err)
{
    struct outcome *outcome = &gate->outcome;
    struct series *series = gate->series;
    if (!output_open(&gate->output, gate->path, err))
        return false;
    for (enum side side = BASE; side < SIDE_COUNT; side++) {
        outcome->subjects[side] = paths[side];
        if (!series_load(&series[side], paths[side], err))
            return false;
    }
    if (!gate_compare(gate, series_are_interleaved(&series[BASE], &series[HEAD]), err))
        return false;
    outcome_conclude(outcome, verdict_at_end(&outcome->comparison.assessment, outcome->threshold));
    return gate_write(gate, gate->format, &gate->output, err);
}

int cmd_diff(int argc, char **argv)
{
    CLEANUP(gate_deinit) struct gate gate;
    struct error err;
    gate_init(&gate);
    for (int option; (option = next_option(argc, argv, flags, help, false)) != -1;) {
        if (!gate_take_option(&gate, option, optarg, &err))
            return usage_error(argv[0], "%s", err.message);
    }
    if (argc - optind != SIDE_COUNT)
        return usage_error(argv[0], "name two profiles or folders: the base, then the head");
    if (!gate_choose_format(&gate, &err))
        return usage_error(argv[0], "%s", err.message);
    return diff(&gate, argv + optind, &err) ? STATUS_OK : command_failed(&err);
}
