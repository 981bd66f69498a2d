#include <math.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/text.h"
#include "cmd/sampling.h"
#include "gate/artifacts.h"
#include "gate/runner.h"
#include "session/status_line.h"
#include "store/writer.h"

#define DEFAULT_MAX_TIME_NS (60 * NS_PER_S)

/* With no base there is nothing to decide, and so many runs are averaged. */
#define BUDGET_RUNS 5

static const char help[] =
    "Usage: rbpf check --base SHELL --head SHELL [OPTIONS]\n"
    "       rbpf check --budget FILE [--head SHELL | PROFILE] [OPTIONS]\n"
    "\n"
    "Runs two shell commands in turns until it can tell whether the head is slower, and names the\n"
    "methods to blame. It exits with 0 for a pass, 3 for a regression or an exceeded budget, 4 if\n"
    "the time ends with neither shown, and 1 if a command fails.\n"
    "\n"
    "      --base SHELL        the command to compare with\n"
    "      --head SHELL        the command to judge\n"
    "      --budget FILE       limits for the head, in lines such as 'state gc < 15%'\n"
    "      --max-time TIME     give up after this long (60s)\n"
    "      --artifacts DIR     keep the profiles there, and the outcome in every "
    "format\n" GATE_HELP SAMPLING_HELP "\n"
    "Examples:\n"
    "  sudo rbpf check --base 'ruby ../main/bench.rb' --head 'ruby bench.rb'\n"
    "  rbpf check --budget budgets.txt profile.rbpf\n";

enum {
    OPTION_BASE = GATE_OPTIONS_END,
    OPTION_HEAD,
    OPTION_BUDGET,
    OPTION_MAX_TIME,
    OPTION_ARTIFACTS,
};

static const struct option flags[] = {
    {"base", required_argument, NULL, OPTION_BASE},
    {"head", required_argument, NULL, OPTION_HEAD},
    {"budget", required_argument, NULL, OPTION_BUDGET},
    {"max-time", required_argument, NULL, OPTION_MAX_TIME},
    {"artifacts", required_argument, NULL, OPTION_ARTIFACTS},
    {"btf", required_argument, NULL, OPTION_BTF},
    GATE_FLAGS,
    SAMPLING_FLAGS,
    {"help", no_argument, NULL, 'h'},
    {0},
};

struct check {
    struct gate gate;
    struct sampling sampling;
    const char *commands[SIDE_COUNT];
    const char *profile; /* in place of the commands */
    const char *budget;
    const char *artifacts;
    uint64_t max_time_ns;

    struct runner runner;
    uint64_t start_ns;
};

static void check_deinit(struct check *check)
{
    runner_deinit(&check->runner);
    sampling_deinit(&check->sampling);
    gate_deinit(&check->gate);
}

static bool take_once(const char **setting, const char *flag, struct error *err)
{
    if (*setting || !*optarg)
        return fail(err, *setting ? "%s can be given only once" : "%s is empty", flag);
    *setting = optarg;
    return true;
}

static bool take_option(struct check *check, int option, struct error *err)
{
    switch (option) {
    case OPTION_BASE:
        return take_once(&check->commands[BASE], "--base", err);
    case OPTION_HEAD:
        return take_once(&check->commands[HEAD], "--head", err);
    case OPTION_BUDGET:
        return take_once(&check->budget, "--budget", err);
    case OPTION_ARTIFACTS:
        return take_once(&check->artifacts, "--artifacts", err);
    case OPTION_MAX_TIME:
        return parse_duration(optarg, &check->max_time_ns, err) || fail_within(err, "--max-time");
    default:
        if (option == 'o' || option == 'n' || option >= GATE_OPTIONS_START)
            return gate_take_option(&check->gate, option, optarg, err);
        return sampling_take_option(&check->sampling, option, optarg, err);
    }
}

static bool complete(struct check *check, char **operands, struct error *err)
{
    const char *const *commands = check->commands;
    if (commands[BASE] ? !commands[HEAD] : !check->budget)
        return fail(err, "give --base and --head, or --budget");
    if (operands[0] && (commands[HEAD] || operands[1]))
        return fail(err, "unexpected '%s'. Put each command in quotes; --budget takes one profile",
                    operands[!commands[HEAD]]);
    if (!gate_choose_format(&check->gate, err))
        return false;
    if (check->gate.format->needs_base && !commands[BASE])
        return fail(err, "a differential flame graph needs --base");
    check->profile = commands[HEAD] ? NULL : operands[0] ?: DEFAULT_PROFILE;
    if (check->profile && check->artifacts)
        return fail(err, "--artifacts needs --head; use -o to write one file");
    struct outcome *outcome = &check->gate.outcome;
    outcome->is_gate = true;
    outcome->subjects[BASE] = commands[BASE];
    outcome->subjects[HEAD] = commands[HEAD] ?: check->profile;
    return check->profile || runner_init(&check->runner, &check->sampling, commands, err);
}

/* It goes through the file format, so that `diff` finds the same in the artifacts. */
static bool keep_run(struct check *check, enum side side, const struct profile *profile,
                     struct error *err)
{
    struct series *series = &check->gate.series[side];
    AUTO_CLOSE int spool = memfd_create("run", MFD_CLOEXEC);
    if (spool < 0)
        return fail_errno(err, "cannot make a temporary file");
    return store_write(spool, profile, err) && series_load_fd(series, spool, "a run", err) &&
           (!check->artifacts ||
            artifacts_keep_run(check->artifacts, side, series->runs.count, profile, err));
}

/* Round 0 is the warm-up. The sides take turns to go first, so that a drift favours neither. */
static enum run_result run_round(struct check *check, size_t round, struct error *err)
{
    struct profile profiles[SIDE_COUNT];
    bool ran[SIDE_COUNT] = {0};
    enum run_result result = RUN_DONE;
    for (size_t turn = 0; turn < SIDE_COUNT && result == RUN_DONE; turn++) {
        enum side side = (round + turn) % SIDE_COUNT;
        if (!check->commands[side])
            continue;
        result = runner_run(&check->runner, side, check->start_ns + check->max_time_ns,
                            &profiles[side], err);
        ran[side] = result == RUN_DONE;
    }
    for (enum side side = BASE; side < SIDE_COUNT; side++) {
        if (!ran[side])
            continue;
        if (result == RUN_DONE && round && !keep_run(check, side, &profiles[side], err))
            result = RUN_FAILED;
        profile_deinit(&profiles[side]);
    }
    return result;
}

static void show_progress(const struct check *check, size_t round)
{
    const struct comparison *comparison = &check->gate.outcome.comparison;
    AUTO_FREE char *step = round ? xasprintf("run %zu", round) : xstrdup("warming up");
    AUTO_FREE char *line = xasprintf(
        "checking %s: %s%s%s", format_duration(monotonic_ns() - check->start_ns).text, step,
        comparison->series ? ", so far " : "",
        comparison->series ? format_growth(expm1(comparison->assessment.measured.value)).text : "");
    status_line_show(line);
}

static bool run_rounds(struct check *check, struct error *err)
{
    struct outcome *outcome = &check->gate.outcome;
    struct sequential_test test = {.threshold = outcome->threshold};
    for (size_t round = 0;; round++) {
        show_progress(check, round);
        enum run_result result = run_round(check, round, err);
        if (result != RUN_DONE)
            return result == RUN_OUT_OF_TIME;
        if (check->commands[BASE] && sequential_test_wants_look(&test, round)) {
            if (!gate_compare(&check->gate, true, err))
                return false;
            outcome->verdict = sequential_test_look(&test, &outcome->comparison.assessment, round);
        }
        if (outcome->verdict != VERDICT_INCONCLUSIVE ||
            (!check->commands[BASE] && round == BUDGET_RUNS) ||
            (round &&
             !another_pair_fits(round + 1, monotonic_ns() - check->start_ns, check->max_time_ns)))
            return true;
    }
}

static bool conclude(struct check *check, struct error *err)
{
    struct gate *gate = &check->gate;
    struct outcome *outcome = &gate->outcome;
    if (outcome->verdict == VERDICT_INCONCLUSIVE) {
        if (!gate_compare(gate, true, err))
            return false;
        outcome->verdict = verdict_at_end(&outcome->comparison.assessment, outcome->threshold);
    }
    outcome_conclude(outcome, outcome->verdict);
    return true;
}

static bool gather(struct check *check, struct error *err)
{
    if (check->profile)
        return series_load(&check->gate.series[HEAD], check->profile, err);
    check->start_ns = monotonic_ns();
    bool ran = runner_start(&check->runner, err) && run_rounds(check, err);
    status_line_clear();
    runner_deinit(&check->runner);
    return ran;
}

static bool measure_budgets(struct gate *gate, struct error *err)
{
    return budgets_measure(&gate->outcome.budgets, &gate->series[HEAD], &gate->reading.selection,
                           err);
}

static bool run_check(struct check *check, struct error *err)
{
    struct gate *gate = &check->gate;
    if ((check->budget && !budgets_read(&gate->outcome.budgets, check->budget, err)) ||
        (check->artifacts && !artifacts_prepare(check->artifacts, err)) ||
        !output_open(&gate->output, gate->path, err) || !gather(check, err))
        return false;
    if (outcome_has_no_runs(&gate->outcome)) {
        budgets_deinit(&gate->outcome.budgets);
        gate->format = gate->format->needs_base ? outcome_formats : gate->format;
    } else if ((check->commands[BASE] && !conclude(check, err)) ||
               (check->budget && !measure_budgets(gate, err))) {
        return false;
    }
    return gate_write(gate, gate->format, &gate->output, err) &&
           (!check->artifacts || artifacts_keep_outcome(check->artifacts, gate, err));
}

/* A report that goes to a file or a program may never be read if the check passes. */
static void warn_of_unseen(const budget_list *budgets)
{
    vec_for_each (budget, budgets) {
        AUTO_FREE char *text = describe_budget(budget);
        if (budget->used == 0)
            message("the budget on line %u matched no sample: %s", budget->line, text);
    }
}

int cmd_check(int argc, char **argv)
{
    static const int statuses[] = {[VERDICT_PASS] = STATUS_OK,
                                   [VERDICT_REGRESSION] = STATUS_REGRESSION,
                                   [VERDICT_INCONCLUSIVE] = STATUS_INCONCLUSIVE};
    CLEANUP(check_deinit)
    struct check check = {.sampling = SAMPLING_DEFAULTS, .max_time_ns = DEFAULT_MAX_TIME_NS};
    struct error err;
    gate_init(&check.gate);
    for (int option; (option = next_option(argc, argv, flags, help, false)) != -1;) {
        if (!take_option(&check, option, &err))
            return usage_error(argv[0], "%s", err.message);
    }
    if (!complete(&check, argv + optind, &err))
        return usage_error(argv[0], "%s", err.message);
    if (!run_check(&check, &err))
        return command_failed(&err);
    enum verdict verdict = outcome_verdict(&check.gate.outcome);
    if (check.gate.format != outcome_formats || !text_equal(check.gate.path, "-"))
        warn_of_unseen(&check.gate.outcome.budgets);
    if (!text_equal(check.gate.path, "-"))
        message("%s; wrote %s", verdict_name(verdict), check.gate.path);
    return statuses[verdict];
}
