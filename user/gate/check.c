#include "gate/check.h"

#include <math.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/text.h"
#include "gate/artifacts.h"
#include "gate/budget_output.h"
#include "gate/figure.h"
#include "gate/sentences.h"
#include "session/status_line.h"
#include "store/writer.h"

/* With no base there is nothing to decide, and so many runs are averaged. */
#define BUDGET_RUNS 5

struct check {
    const struct check_options *options;
    struct gate gate;
    struct rounds rounds;
    uint64_t start_ns;
};

/* It goes through the file format, so that `diff` finds the same in the artifacts. */
static bool keep_run(struct check *check, struct series *series, const struct command_run *run,
                     struct error *err)
{
    const char *artifacts = series == check->gate.series ? check->options->artifacts : NULL;
    AUTO_CLOSE int spool = memfd_create("run", MFD_CLOEXEC);
    if (spool < 0)
        return fail_errno(err, "cannot make a temporary file");
    return store_write(spool, &run->profile, err) &&
           series_load_fd(&series[run->side], spool, "a run", err) &&
           (!artifacts || artifacts_keep_run(artifacts, run->side, series[run->side].runs.count,
                                             &run->profile, err));
}

static size_t pairs_done(const struct check *check)
{
    return check->gate.series[HEAD].runs.count;
}

/* Runs that could tell of a count stop short at its first look, which most often decides. */
static size_t pairs_wanted(const struct check *check)
{
    for (enum measure_id id = 0; id < MEASURE_COUNT; id++)
        if (check->gate.outcome.thresholds.has[id] && measure_kind(id)->is_count &&
            pairs_done(check) < FIRST_LOOK_AT_STEADY)
            return FIRST_LOOK_AT_STEADY - pairs_done(check);
    return SERIES_MAX_RUNS - pairs_done(check);
}

/* The n-th runs of the two sides are a pair, so they are kept in the order of their slots. */
static bool keep_round(struct check *check, struct series series[SIDE_COUNT],
                       const struct round *round, struct error *err)
{
    for (size_t slot = 0; slot < round->count; slot++)
        for (const struct command_run *run = round->runs; run < round->runs + round->count; run++)
            if (run->slot == slot && !keep_run(check, series, run, err))
                return false;
    return true;
}

static enum run_result run_round(struct check *check, struct error *err)
{
    CLEANUP(round_deinit) struct round round;
    enum run_result result = rounds_run(&check->rounds, pairs_wanted(check), &round, err);
    bool has_base = check->options->rounds.commands[BASE];
    if (result == RUN_DONE && (!keep_round(check, check->gate.series, &round, err) ||
                               (has_base && !gate_look(&check->gate, err))))
        return RUN_FAILED;
    return result;
}

static void show_progress(const struct check *check)
{
    const struct comparison *comparison = &check->gate.outcome.comparison;
    AUTO_FREE char *step =
        check->rounds.done ? xasprintf("run %zu", pairs_done(check) + 1) : xstrdup("warming up");
    AUTO_FREE char *line = xasprintf(
        "checking %s: %s%s%s", format_duration(monotonic_ns() - check->start_ns).text, step,
        comparison->series ? ", so far " : "",
        comparison->series ? format_growth(expm1(comparison->assessment.measured.value)).text : "");
    status_line_show(line);
}

static bool needs_more_runs(const struct check *check)
{
    if (!check->options->rounds.commands[BASE])
        return pairs_done(check) < BUDGET_RUNS;
    return outcome_verdict_so_far(&check->gate.outcome) == VERDICT_INCONCLUSIVE &&
           pairs_done(check) < SERIES_MAX_RUNS;
}

static bool has_time_for_round(const struct check *check)
{
    return !pairs_done(check) ||
           another_round_fits(check->rounds.done, monotonic_ns() - check->start_ns,
                              check->options->max_time_ns);
}

static enum run_result run_rounds(struct check *check, struct error *err)
{
    show_progress(check);
    enum run_result result = rounds_warm_up(&check->rounds, err);
    while (result == RUN_DONE && needs_more_runs(check) && has_time_for_round(check)) {
        show_progress(check);
        result = run_round(check, err);
    }
    return result;
}

/*
 * Enough samples to place a small rise in objects would slow the timed runs, so they get a pair of
 * their own. Only a rise that fails the check is worth the greatest detail.
 */
static bool find_line_of_objects(struct check *check, struct error *err)
{
    struct outcome *outcome = &check->gate.outcome;
    enum allocation_detail most = outcome->verdicts[MEASURE_OBJECTS] == VERDICT_REGRESSION
                                      ? DETAIL_OF_OBJECTS
                                      : DETAIL_OF_PAGES;
    for (enum allocation_detail detail = DETAIL_OF_PAGES; detail <= most; detail++) {
        if (!outcome_has_rise(outcome, MEASURE_OBJECTS) || outcome->rises[MEASURE_OBJECTS].count)
            break;
        status_line_show("checking: looking for the line that allocates more");
        CLEANUP(round_deinit) struct round round = {0};
        if (!has_time_for_round(check) || !rounds_run_in_detail(&check->rounds, detail, &round)) {
            outcome->had_no_time_for_line = !has_time_for_round(check);
            break;
        }
        struct series series[SIDE_COUNT];
        series_init(&series[BASE]);
        series_init(&series[HEAD]);
        bool kept = keep_round(check, series, &round, err);
        rise_list_deinit(&outcome->rises[MEASURE_OBJECTS]);
        if (kept)
            outcome->rises[MEASURE_OBJECTS] =
                rises_of(&outcome->comparison, series, MEASURE_OBJECTS);
        series_deinit(&series[BASE]);
        series_deinit(&series[HEAD]);
        if (!kept)
            return false;
    }
    return true;
}

static bool run_and_compare(struct check *check, struct error *err)
{
    enum run_result result = run_rounds(check, err);
    check->gate.outcome.spent_ns = monotonic_ns() - check->start_ns;
    if (result == RUN_FAILED || !check->options->rounds.commands[BASE] || !pairs_done(check))
        return result != RUN_FAILED;
    return gate_conclude(&check->gate, true, err) &&
           (result != RUN_DONE || find_line_of_objects(check, err));
}

static bool gather_runs(struct check *check, struct error *err)
{
    const struct check_options *options = check->options;
    if (options->profile)
        return series_load(&check->gate.series[HEAD], options->profile, err);
    check->start_ns = monotonic_ns();
    bool ran = rounds_start(&check->rounds, &options->rounds,
                            check->start_ns + options->max_time_ns, err) &&
               run_and_compare(check, err);
    status_line_clear();
    rounds_deinit(&check->rounds);
    return ran;
}

static bool hold_to_budgets(struct check *check, struct error *err)
{
    struct gate *gate = &check->gate;
    struct outcome *outcome = &gate->outcome;
    if (outcome_has_no_runs(outcome)) {
        budgets_deinit(&outcome->budgets);
        return true;
    }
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
    if (format != outcome_formats || !text_equal(path, "-")) {
        AUTO_FREE char *warning = describe_longer_wait(&gate->outcome);
        if (warning)
            message("warning: %s", warning);
        budgets_warn_of_unseen(&gate->outcome.budgets);
    }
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
    outcome->together = options->rounds.together;
    outcome->subjects[BASE] = options->rounds.commands[BASE];
    outcome->subjects[HEAD] = options->rounds.commands[HEAD] ?: options->profile;
    return (!options->budget || budgets_read(&outcome->budgets, options->budget, err)) &&
           (!options->artifacts || artifacts_prepare(options->artifacts, err)) &&
           output_open(&check->gate.output, check->gate.options->path, err);
}

bool check_run(const struct check_options *options, const struct gate_options *gate_options,
               enum verdict *verdict, struct error *err)
{
    struct check check = {.options = options};
    gate_init(&check.gate, gate_options);
    bool ok = prepare(&check, err) && gather_runs(&check, err) && hold_to_budgets(&check, err) &&
              write_outcome(&check, err);
    *verdict = outcome_verdict(&check.gate.outcome);
    gate_deinit(&check.gate);
    return ok;
}
