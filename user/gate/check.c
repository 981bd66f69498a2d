#include "gate/check.h"

#include <math.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/text.h"
#include "gate/artifacts.h"
#include "gate/budget_output.h"
#include "gate/runner.h"
#include "session/status_line.h"
#include "store/writer.h"

/* With no base there is nothing to decide, and so many runs are averaged. */
#define BUDGET_RUNS 5

struct check {
    const struct check_options *options;
    struct gate gate;
    struct runner runner;
    uint64_t start_ns;
};

/* It goes through the file format, so that `diff` finds the same in the artifacts. */
static bool keep_run(struct check *check, enum side side, const struct profile *profile,
                     struct error *err)
{
    struct series *series = &check->gate.series[side];
    AUTO_CLOSE int spool = memfd_create("run", MFD_CLOEXEC);
    if (spool < 0)
        return fail_errno(err, "cannot make a temporary file");
    return store_write(spool, profile, err) && series_load_fd(series, spool, "a run", err) &&
           (!check->options->artifacts ||
            artifacts_keep_run(check->options->artifacts, side, series->runs.count, profile, err));
}

/* Round 0 is the warm-up. The sides take turns to go first, so that a drift favours neither. */
static enum run_result run_round(struct check *check, size_t round, struct error *err)
{
    struct profile profiles[SIDE_COUNT];
    bool ran[SIDE_COUNT] = {0};
    enum run_result result = RUN_DONE;
    for (size_t turn = 0; turn < SIDE_COUNT && result == RUN_DONE; turn++) {
        enum side side = (round + turn) % SIDE_COUNT;
        if (!check->options->commands[side])
            continue;
        result = runner_run(&check->runner, side, check->start_ns + check->options->max_time_ns,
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
    bool has_base = check->options->commands[BASE];
    struct sequential_test test = {.threshold = outcome->threshold};
    for (size_t round = 0;; round++) {
        show_progress(check, round);
        enum run_result result = run_round(check, round, err);
        if (result != RUN_DONE)
            return result == RUN_OUT_OF_TIME;
        if (has_base && sequential_test_wants_look(&test, round)) {
            if (!gate_compare(&check->gate, true, err))
                return false;
            outcome->verdict = sequential_test_look(&test, &outcome->comparison.assessment, round);
        }
        if (outcome->verdict != VERDICT_INCONCLUSIVE || (!has_base && round == BUDGET_RUNS) ||
            (round && !another_pair_fits(round + 1, monotonic_ns() - check->start_ns,
                                         check->options->max_time_ns)))
            return true;
    }
}

static bool gather_runs(struct check *check, struct error *err)
{
    const struct check_options *options = check->options;
    if (options->profile)
        return series_load(&check->gate.series[HEAD], options->profile, err);
    check->start_ns = monotonic_ns();
    bool ran = runner_start(&check->runner, &options->sampling, options->commands, err) &&
               run_rounds(check, err);
    status_line_clear();
    runner_deinit(&check->runner);
    return ran;
}

static bool conclude(struct check *check, struct error *err)
{
    struct gate *gate = &check->gate;
    struct outcome *outcome = &gate->outcome;
    if (outcome_has_no_runs(outcome)) {
        budgets_deinit(&outcome->budgets);
        return true;
    }
    if (outcome->verdict != VERDICT_INCONCLUSIVE)
        outcome_conclude(outcome, outcome->verdict);
    else if (check->options->commands[BASE] && !gate_conclude(gate, true, err))
        return false;
    if (check->options->require_seen)
        budgets_require_seen(&outcome->budgets);
    return !outcome->budgets.count ||
           budgets_measure(&outcome->budgets, &gate->series[HEAD], gate->options->selection, err);
}

static bool write_outcome(struct check *check, struct error *err)
{
    struct gate *gate = &check->gate;
    const char *artifacts = check->options->artifacts, *path = gate->options->path;
    const struct outcome_format *format = gate->options->format;
    if (format->needs_base && !outcome_has_base(&gate->outcome))
        format = outcome_formats;
    if (!gate_write(gate, format, &gate->output, err) ||
        (artifacts && !artifacts_keep_outcome(artifacts, gate, err)))
        return false;
    if (format != outcome_formats || !text_equal(path, "-"))
        budgets_warn_of_unseen(&gate->outcome.budgets);
    if (!text_equal(path, "-"))
        message("%s; wrote %s", verdict_name(outcome_verdict(&gate->outcome)), path);
    return true;
}

/* Finds a wrong budget or path before anything slow. */
static bool prepare(struct check *check, struct error *err)
{
    const struct check_options *options = check->options;
    struct outcome *outcome = &check->gate.outcome;
    outcome->is_gate = true;
    outcome->subjects[BASE] = options->commands[BASE];
    outcome->subjects[HEAD] = options->commands[HEAD] ?: options->profile;
    return (!options->budget || budgets_read(&outcome->budgets, options->budget, err)) &&
           (!options->artifacts || artifacts_prepare(options->artifacts, err)) &&
           output_open(&check->gate.output, check->gate.options->path, err);
}

bool check_run(const struct check_options *options, const struct gate_options *gate_options,
               enum verdict *verdict, struct error *err)
{
    struct check check = {.options = options};
    gate_init(&check.gate, gate_options);
    bool ok = prepare(&check, err) && gather_runs(&check, err) && conclude(&check, err) &&
              write_outcome(&check, err);
    *verdict = outcome_verdict(&check.gate.outcome);
    gate_deinit(&check.gate);
    return ok;
}
