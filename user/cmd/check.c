#include "gate/check.h"

#include "base/clock.h"
#include "base/units.h"
#include "cmd/gate_flags.h"
#include "cmd/sampling.h"

#define DEFAULT_MAX_TIME_NS (60 * NS_PER_S)

struct settings {
    struct check_options check;
    struct gate_flags gate;
};

static void settings_deinit(struct settings *settings)
{
    sampling_deinit(&settings->check.rounds.sampling);
    gate_flags_deinit(&settings->gate);
}

static bool take_once(const char **setting, const char *flag, const char *value, struct error *err)
{
    if (*setting || !*value)
        return fail(err, *setting ? "%s can be given only once" : "%s is empty", flag);
    *setting = value;
    return true;
}

static bool take_base(void *setting, char *value, struct error *err)
{
    return take_once(setting, "--base", value, err);
}

static bool take_head(void *setting, char *value, struct error *err)
{
    return take_once(setting, "--head", value, err);
}

static bool take_budget(void *setting, char *value, struct error *err)
{
    return take_once(setting, "--budget", value, err);
}

static bool take_artifacts(void *setting, char *value, struct error *err)
{
    return take_once(setting, "--artifacts", value, err);
}

static bool take_cpus(void *setting, char *value, struct error *err)
{
    return parse_number(value, 1, MAX_CPUS, setting, err) || fail_within(err, "--cpus");
}

static const struct option_row options[] = {
    HELP_TEXT(
        "Usage: rbpf check --base SHELL --head SHELL [OPTIONS]\n"
        "       rbpf check --budget FILE [--head SHELL | PROFILE] [OPTIONS]\n"
        "\n"
        "Runs two shell commands over and over until it can tell whether the head is slower, and\n"
        "names the methods to blame. It exits with 0 for a pass, 3 for a regression or an "
        "exceeded\n"
        "budget, 4 if neither is shown, and 1 if a command fails.\n"
        "\n"),
    {0, "base", "SHELL", "the command to compare with",
     CALLS_ON(take_base, struct settings, check.rounds.commands[BASE])},
    {0, "head", "SHELL", "the command to check",
     CALLS_ON(take_head, struct settings, check.rounds.commands[HEAD])},
    {0, "together", NULL,
     "run both at once on one CPU, not in turns: far more\n"
     "precise, if they share no port, file or database",
     SETS_TRUE(struct settings, check.rounds.together)},
    {0, "cpus", "COUNT", "with --together, run a pair on each of so many (up to 4)",
     CALLS_ON(take_cpus, struct settings, check.rounds.max_cpus)},
    {0, "budget", "FILE", "limits for the head, in lines such as 'state gc < 15%'",
     CALLS_ON(take_budget, struct settings, check.budget)},
    {0, "require-seen", NULL, "fail a budget whose subject is in no sample",
     SETS_TRUE(struct settings, check.require_seen)},
    {0, "max-time", "TIME", "give up after this long (60s)",
     SETS_DURATION(struct settings, check.max_time_ns)},
    {0, "artifacts", "DIR", "keep the profiles there, and the outcome in every format",
     CALLS_ON(take_artifacts, struct settings, check.artifacts)},
    OPTION_GROUP(gate_flag_rows, struct settings, gate),
    OPTION_GROUP(time_mode_option, struct settings, check.rounds.sampling),
    OPTION_GROUP(sampling_options, struct settings, check.rounds.sampling),
    OPTION_GROUP(btf_option, struct settings, check.rounds.sampling),
    HELP_TEXT(
        "\n"
        "Examples:\n"
        "  sudo rbpf check --together --base 'ruby ../main/bench.rb' --head 'ruby bench.rb'\n"
        "  sudo rbpf check --base BASE --head HEAD --threshold objects=1 --threshold queries=0\n"
        "  rbpf check --budget budgets.txt profile.rbpf\n"),
    {0},
};

static bool check_way_of_running(const struct settings *settings, struct error *err)
{
    const struct round_options *rounds = &settings->check.rounds;
    if (rounds->together && !rounds->commands[BASE])
        return fail(err, "--together needs --base");
    if (rounds->max_cpus && !rounds->together)
        return fail(err, "--cpus goes with --together");
    if (rounds->together && rounds->sampling.recorder.mode == MODE_WALL)
        return fail(err, "with --together, wall mode would count the wait for the shared CPU. "
                         "Use --threshold elapsed=PERCENT");
    for (enum measure_id id = 0; id < MEASURE_COUNT; id++) {
        if (!settings->gate.options.thresholds.has[id])
            continue;
        const char *name = measure_kind(id)->name;
        if (!rounds->commands[BASE])
            return fail(err, "a --threshold for %s needs --base. A budget sets a fixed limit",
                        name);
        if (rounds->sampling.recorder.polls && measure_kind(id)->is_count)
            return fail(err, "--sampler poll cannot count %s, so they take no --threshold", name);
        if (rounds->sampling.recorder.polls && rounds->together && id == MEASURE_ELAPSED)
            return fail(err, "--sampler poll cannot tell the elapsed time of commands that share "
                             "a CPU. Leave out --together, or the --threshold for it");
    }
    return true;
}

static bool complete(struct settings *settings, char **operands, struct error *err)
{
    struct check_options *check = &settings->check;
    const char *const *commands = check->rounds.commands;
    if (commands[BASE] ? !commands[HEAD] : !check->budget)
        return fail(err, "give --base and --head, or --budget");
    if (operands[0] && (commands[HEAD] || operands[1]))
        return fail(err, "unexpected '%s'. Put each command in quotes; --budget takes one profile",
                    operands[!commands[HEAD]]);
    if (!gate_flags_finish(&settings->gate, err) || !check_way_of_running(settings, err))
        return false;
    if (settings->gate.options.format->needs_base && !commands[BASE])
        return fail(err, "a differential flame graph needs --base");
    check->profile = commands[HEAD] ? NULL : operands[0] ?: DEFAULT_PROFILE;
    return !check->profile || !check->artifacts ||
           fail(err, "--artifacts needs --head; use -o to write one file");
}

int cmd_check(int argc, char **argv)
{
    static const int statuses[] = {[VERDICT_PASS] = STATUS_OK,
                                   [VERDICT_REGRESSION] = STATUS_REGRESSION,
                                   [VERDICT_INCONCLUSIVE] = STATUS_INCONCLUSIVE};
    CLEANUP(settings_deinit)
    struct settings settings = {
        .check = {.rounds.sampling = SAMPLING_DEFAULTS, .max_time_ns = DEFAULT_MAX_TIME_NS}};
    struct error err;
    char **operands = options_parse(options, &settings, argc, argv, OPERANDS_ANYWHERE);
    if (!complete(&settings, operands, &err))
        return usage_error(argv[0], "%s", err.message);
    enum verdict verdict;
    if (!check_run(&settings.check, &settings.gate.options, &verdict, &err))
        return command_failed(&err);
    return statuses[verdict];
}
