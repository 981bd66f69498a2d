#include "cmd/judging.h"

#include "base/text.h"

#define DEFAULT_THRESHOLD 0.05
#define MAX_THRESHOLD_PERCENT 1000

void judging_init(struct judging *judging)
{
    *judging = (struct judging){.path = "-",
                                .outcome = {.series = judging->series,
                                            .threshold = DEFAULT_THRESHOLD,
                                            .limit = OUTCOME_DEFAULT_LIMIT}};
    series_init(&judging->series[BASE]);
    series_init(&judging->series[HEAD]);
}

void judging_deinit(struct judging *judging)
{
    output_deinit(&judging->output);
    comparison_deinit(&judging->outcome.comparison);
    budgets_deinit(&judging->outcome.budgets);
    reading_deinit(&judging->reading);
    series_deinit(&judging->series[BASE]);
    series_deinit(&judging->series[HEAD]);
}

bool judging_take_option(struct judging *judging, int option, char *value, struct error *err)
{
    uint64_t limit;
    double percent;
    switch (option) {
    case 'o':
        judging->path = value;
        return true;
    case 'n':
        if (!parse_number(value, 0, UINT32_MAX, &limit, err))
            return fail_within(err, "--limit");
        judging->outcome.limit = limit ?: SIZE_MAX;
        return true;
    case OPTION_THRESHOLD:
        if (!parse_percent(value, MAX_THRESHOLD_PERCENT, &percent, err))
            return fail_within(err, "--threshold");
        judging->outcome.threshold = percent / 100;
        return true;
    case OPTION_OUTCOME_FORMAT:
        judging->format = outcome_format_by_name(value, err);
        return judging->format;
    case OPTION_JUDGED_WHERE:
        return reading_take_where(&judging->reading, value, err);
    case OPTION_JUDGED_FOCUS:
        return reading_take_focus(&judging->reading, value, err);
    default:
        return reading_take_ignore(&judging->reading, value, err);
    }
}

bool judging_choose_format(struct judging *judging, struct error *err)
{
    if (!judging->format)
        judging->format = outcome_format_by_path(judging->path, err);
    if (!judging->format &&
        (text_equal(judging->path, "-") || text_starts_with(judging->path, "/dev/")))
        judging->format = outcome_formats;
    return judging->format || fail_advise(err, "Or give --format");
}

bool judging_compare(struct judging *judging, bool paired, struct error *err)
{
    struct comparison *comparison = &judging->outcome.comparison;
    comparison_deinit(comparison);
    return comparison_init(comparison, judging->series, paired, &judging->reading.selection, err);
}

bool judging_write(const struct judging *judging, const struct outcome_format *format,
                   struct output *output, struct error *err)
{
    return format->write(&judging->outcome, output->file, err) && output_finish(output, err);
}
