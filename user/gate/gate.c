#include "gate/gate.h"

#include "base/text.h"

#define DEFAULT_THRESHOLD 0.05
#define MAX_THRESHOLD_PERCENT 1000

void gate_init(struct gate *gate)
{
    *gate = (struct gate){.path = "-",
                          .outcome = {.series = gate->series,
                                      .threshold = DEFAULT_THRESHOLD,
                                      .limit = OUTCOME_DEFAULT_LIMIT}};
    series_init(&gate->series[BASE]);
    series_init(&gate->series[HEAD]);
}

void gate_deinit(struct gate *gate)
{
    output_deinit(&gate->output);
    comparison_deinit(&gate->outcome.comparison);
    budgets_deinit(&gate->outcome.budgets);
    reading_deinit(&gate->reading);
    series_deinit(&gate->series[BASE]);
    series_deinit(&gate->series[HEAD]);
}

bool gate_take_option(struct gate *gate, int option, char *value, struct error *err)
{
    uint64_t limit;
    double percent;
    switch (option) {
    case 'o':
        gate->path = value;
        return true;
    case 'n':
        if (!parse_number(value, 0, UINT32_MAX, &limit, err))
            return fail_within(err, "--limit");
        gate->outcome.limit = limit ?: SIZE_MAX;
        return true;
    case OPTION_THRESHOLD:
        if (!parse_percent(value, MAX_THRESHOLD_PERCENT, &percent, err))
            return fail_within(err, "--threshold");
        gate->outcome.threshold = percent / 100;
        return true;
    case OPTION_OUTCOME_FORMAT:
        gate->format = outcome_format_by_name(value, err);
        return gate->format;
    case OPTION_JUDGED_WHERE:
        return reading_take_where(&gate->reading, value, err);
    case OPTION_JUDGED_FOCUS:
        return reading_take_focus(&gate->reading, value, err);
    default:
        return reading_take_ignore(&gate->reading, value, err);
    }
}

bool gate_choose_format(struct gate *gate, struct error *err)
{
    if (!gate->format)
        gate->format = outcome_format_by_path(gate->path, err);
    if (!gate->format && (text_equal(gate->path, "-") || text_starts_with(gate->path, "/dev/")))
        gate->format = outcome_formats;
    return gate->format || fail_advise(err, "Or give --format");
}

bool gate_compare(struct gate *gate, bool paired, struct error *err)
{
    struct comparison *comparison = &gate->outcome.comparison;
    comparison_deinit(comparison);
    return comparison_init(comparison, gate->series, paired, &gate->reading.selection, err);
}

bool gate_write(const struct gate *gate, const struct outcome_format *format, struct output *output,
                struct error *err)
{
    return format->write(&gate->outcome, output->file, err) && output_finish(output, err);
}
