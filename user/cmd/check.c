#include "gate/check.h"

#include "base/clock.h"
#include "cmd/gate_flags.h"
#include "cmd/sampling.h"

#define DEFAULT_MAX_TIME_NS (60 * NS_PER_S)

struct settings {
    struct check_options check;
    struct gate_flags gate;
};

static void settings_deinit(struct settings *settings)
{
    sampling_deinit(&settings->check.sampling);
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

static const struct option_row options[] = {
    HELP_TEXT(
        "Usage: rbpf check --base SHELL --head SHELL [OPTIONS]\n"
        "       rbpf check --budget FILE [--head SHELL | PROFILE] [OPTIONS]\n"
        "\n"
        "Runs two shell commands in turns until it can tell whether the head is slower, and names\n"
        "the methods to blame. It exits with 0 for a pass, 3 for a regression or an exceeded\n"
        "budget, 4 if neither is shown, and 1 if a command fails.\n"
        "\n"),
    {0, "base", "SHELL", "the command to compare with",
     CALLS_ON(take_base, struct settings, check.commands[BASE])},
    {0, "head", "SHELL", "the command to check",
     CALLS_ON(take_head, struct settings, check.commands[HEAD])},
    {0, "budget", "FILE", "limits for the head, in lines such as 'state gc < 15%'",
     CALLS_ON(take_budget, struct settings, check.budget)},
    {0, "require-seen", NULL, "fail a budget whose subject is in no sample",
     SETS_TRUE(struct settings, check.require_seen)},
    {0, "max-time", "TIME", "give up after this long (60s)",
     SETS_DURATION(struct settings, check.max_time_ns)},
    {0, "artifacts", "DIR", "keep the profiles there, and the outcome in every format",
     CALLS_ON(take_artifacts, struct settings, check.artifacts)},
    OPTION_GROUP(gate_flag_rows, struct settings, gate),
    OPTION_GROUP(time_mode_option, struct settings, check.sampling),
    OPTION_GROUP(sampling_options, struct settings, check.sampling),
    OPTION_GROUP(btf_option, struct settings, check.sampling),
    HELP_TEXT("\n"
              "Examples:\n"
              "  sudo rbpf check --base 'ruby ../main/bench.rb' --head 'ruby bench.rb'\n"
              "  rbpf check --budget budgets.txt profile.rbpf\n"),
    {0},
};

static bool complete(struct settings *settings, char **operands, struct error *err)
{
    struct check_options *check = &settings->check;
    const char *const *commands = check->commands;
    if (commands[BASE] ? !commands[HEAD] : !check->budget)
        return fail(err, "give --base and --head, or --budget");
    if (operands[0] && (commands[HEAD] || operands[1]))
        return fail(err, "unexpected '%s'. Put each command in quotes; --budget takes one profile",
                    operands[!commands[HEAD]]);
    if (!gate_flags_finish(&settings->gate, err))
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
        .check = {.sampling = SAMPLING_DEFAULTS, .max_time_ns = DEFAULT_MAX_TIME_NS}};
    struct error err;
    char **operands = options_parse(options, &settings, argc, argv, OPERANDS_ANYWHERE);
    if (!complete(&settings, operands, &err))
        return usage_error(argv[0], "%s", err.message);
    enum verdict verdict;
    if (!check_run(&settings.check, &settings.gate.options, &verdict, &err))
        return command_failed(&err);
    return statuses[verdict];
}
