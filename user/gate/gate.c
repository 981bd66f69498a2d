#include "gate/gate.h"

void gate_init(struct gate *gate, const struct gate_options *options)
{
    *gate = (struct gate){.options = options,
                          .outcome = {.series = gate->series,
                                      .threshold = options->threshold,
                                      .limit = options->limit}};
    series_init(&gate->series[BASE]);
    series_init(&gate->series[HEAD]);
}

void gate_deinit(struct gate *gate)
{
    output_deinit(&gate->output);
    comparison_deinit(&gate->outcome.comparison);
    budgets_deinit(&gate->outcome.budgets);
    series_deinit(&gate->series[BASE]);
    series_deinit(&gate->series[HEAD]);
}

bool gate_compare(struct gate *gate, bool paired, struct error *err)
{
    struct comparison *comparison = &gate->outcome.comparison;
    comparison_deinit(comparison);
    return comparison_init(comparison, gate->series, paired, gate->options->selection, err);
}

bool gate_conclude(struct gate *gate, bool paired, struct error *err)
{
    struct outcome *outcome = &gate->outcome;
    if (!gate_compare(gate, paired, err))
        return false;
    outcome_conclude(outcome, verdict_at_end(&outcome->comparison.assessment, outcome->threshold));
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
           gate_conclude(&gate, series_are_interleaved(&series[BASE], &series[HEAD]), err) &&
           gate_write(&gate, options->format, &gate.output, err);
}
