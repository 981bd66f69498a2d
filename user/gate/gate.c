#include "gate/gate.h"

#include "analysis/listing.h"

void gate_init(struct gate *gate, const struct gate_options *options)
{
    *gate = (struct gate){.options = options,
                          .outcome = {.series = gate->series,
                                      .thresholds = options->thresholds,
                                      .limit = options->limit,
                                      .source = options->source},
                          .test_of_measures = {.is_steady = true}};
    series_init(&gate->series[BASE]);
    series_init(&gate->series[HEAD]);
}

void gate_deinit(struct gate *gate)
{
    output_deinit(&gate->output);
    outcome_deinit(&gate->outcome);
    series_deinit(&gate->series[BASE]);
    series_deinit(&gate->series[HEAD]);
}

static bool match_thresholds(struct outcome *outcome, struct error *err)
{
    struct thresholds *thresholds = &outcome->thresholds;
    enum measure_id own = comparison_own_measure(&outcome->comparison);
    if (own < MEASURE_COUNT && thresholds->has[own]) {
        thresholds->own = thresholds->of[own];
        thresholds->has[own] = false;
    }
    for (enum measure_id id = 0; id < MEASURE_COUNT; id++)
        if (thresholds->has[id] && !outcome->comparison.measures[id].is_known)
            return fail(err, "there is a --threshold for %s, but the runs do not have that measure",
                        measure_kind(id)->name);
    return true;
}

static bool compare(struct gate *gate, bool paired, struct error *err)
{
    struct comparison *comparison = &gate->outcome.comparison;
    comparison_deinit(comparison);
    if (!comparison_init(comparison, gate->series, paired, gate->options->selection, err))
        return false;
    gate->own_test.is_steady = gate->own_test.awaits_method = comparison_ran_together(comparison);
    return match_thresholds(&gate->outcome, err);
}

/* A measure that has passed stays so, while others take more runs. */
static void judge_own_metric(struct outcome *outcome, struct significance levels)
{
    if (outcome->own_verdict == VERDICT_INCONCLUSIVE)
        outcome->own_verdict =
            verdict_of(&outcome->comparison.assessment, outcome->thresholds.own, levels);
}

static void judge_measures(struct outcome *outcome, struct significance levels)
{
    for (enum measure_id id = 0; id < MEASURE_COUNT; id++)
        if (outcome->thresholds.has[id] && outcome->verdicts[id] == VERDICT_INCONCLUSIVE)
            outcome->verdicts[id] = measure_verdict(&outcome->comparison.measures[id], id,
                                                    outcome->thresholds.of[id], levels);
}

/* The test of the measures looks at least as often as the other. */
bool gate_look(struct gate *gate, struct error *err)
{
    size_t pairs = gate->series[HEAD].runs.count;
    if (!sequential_test_wants_look(&gate->test_of_measures, pairs))
        return true;
    if (!compare(gate, true, err))
        return false;
    judge_measures(&gate->outcome, sequential_test_look(&gate->test_of_measures, pairs));
    if (sequential_test_wants_look(&gate->own_test, pairs))
        judge_own_metric(&gate->outcome, sequential_test_look(&gate->own_test, pairs));
    return true;
}

bool gate_conclude(struct gate *gate, bool paired, struct error *err)
{
    struct outcome *outcome = &gate->outcome;
    if (outcome_verdict_so_far(outcome) == VERDICT_INCONCLUSIVE && !compare(gate, paired, err))
        return false;
    judge_own_metric(outcome, sequential_test_last_look(&gate->own_test));
    judge_measures(outcome, sequential_test_last_look(&gate->test_of_measures));
    outcome_conclude(outcome);
    for (enum measure_id id = 0; id < MEASURE_COUNT; id++)
        if (outcome_has_rise(outcome, id))
            outcome->rises[id] = rises_of(&outcome->comparison, gate->series, id);
    return true;
}

bool gate_write(const struct gate *gate, const struct outcome_format *format, struct output *output,
                struct error *err)
{
    return format->write(&gate->outcome, output->file, err) && output_finish(output, err);
}

bool gate_diff(const struct gate_options *options, const char *base, const char *head,
               struct error *err)
{
    CLEANUP(gate_deinit) struct gate gate;
    gate_init(&gate, options);
    gate.outcome.subjects[BASE] = base;
    gate.outcome.subjects[HEAD] = head;
    struct series *series = gate.series;
    return output_open(&gate.output, options->path, err) && series_load(&series[BASE], base, err) &&
           series_load(&series[HEAD], head, err) &&
           (!options->source.is_wanted || listing_prepare(&options->source.folders, err)) &&
           gate_conclude(&gate, series_are_interleaved(&series[BASE], &series[HEAD]), err) &&
           gate_write(&gate, options->format, &gate.output, err);
}
