#include "cmd/gate_flags.h"

#include <string.h>

#include "base/text.h"

#define DEFAULT_THRESHOLD 0.05
#define MAX_THRESHOLD_PERCENT 1000

/* Any rise in a count can be ruled out, as none in a time can. */
static bool take_named_threshold(struct thresholds *thresholds, const char *name, const char *value,
                                 struct error *err)
{
    enum measure_id id = 0;
    while (id < MEASURE_WAITING && strcasecmp(name, measure_kind(id)->name) != 0)
        id++;
    if (id == MEASURE_WAITING)
        return fail(err, "the measures are " MEASURE_NAMES ", not '%s'", name);
    double percent = 0;
    bool is_zero =
        measure_kind(id)->is_count && (text_equal(value, "0") || text_equal(value, "0%"));
    if (!is_zero && !parse_percent(value, MAX_THRESHOLD_PERCENT, &percent, err))
        return false;
    thresholds->of[id] = percent / 100;
    thresholds->has[id] = true;
    return true;
}

static bool take_threshold(void *settings, char *value, struct error *err)
{
    struct thresholds *thresholds = &((struct gate_flags *)settings)->options.thresholds;
    const char *sign = strchr(value, '=');
    AUTO_FREE char *name = sign ? xstrndup(value, (size_t)(sign - value)) : NULL;
    double percent;
    if (name ? !take_named_threshold(thresholds, name, sign + 1, err)
             : !parse_percent(value, MAX_THRESHOLD_PERCENT, &percent, err))
        return fail_within(err, "--threshold");
    if (!name)
        thresholds->own = percent / 100;
    return true;
}

static bool take_format(void *settings, char *value, struct error *err)
{
    struct gate_flags *flags = settings;
    flags->options.format = outcome_format_by_name(value, err);
    return flags->options.format;
}

const struct option_row gate_flag_rows[] = {
    {0, "threshold", "PERCENT",
     "the least slowdown that counts, of the base's total (5).\n"
     "Repeat it as MEASURE=PERCENT to judge more:\n" MEASURE_NAMES,
     CALLS(take_threshold)},
    {'o', "output", "FILE", "write to FILE, in the format that its suffix names",
     SETS_TEXT(struct gate_flags, options.path)},
    {0, "format", "NAME",
     "text (.txt), markdown (.md), json, junit (.xml), or a\n"
     "differential flame graph as html or svg",
     CALLS(take_format)},
    {'n', "limit", "ROWS", "the length of the table of methods (20; 0 for all)",
     CALLS_ON(reading_take_limit, struct gate_flags, reading)},
    {0, "where", "KEY=VALUE", "count only these samples, as in 'rbpf report'",
     CALLS_ON(reading_take_where, struct gate_flags, reading)},
    {0, "focus", "PATTERN", "count only stacks with a frame that matches",
     CALLS_ON(reading_take_focus, struct gate_flags, reading)},
    {0, "ignore", "PATTERN", "count only stacks with no frame that matches",
     CALLS_ON(reading_take_ignore, struct gate_flags, reading)},
    {0},
};

bool gate_flags_finish(struct gate_flags *flags, struct error *err)
{
    struct gate_options *options = &flags->options;
    if (options->thresholds.own == 0)
        options->thresholds.own = DEFAULT_THRESHOLD;
    options->limit = flags->reading.limit ?: OUTCOME_DEFAULT_LIMIT;
    options->selection = &flags->reading.selection;
    options->path = options->path ?: "-";
    if (!options->format)
        options->format = outcome_format_by_path(options->path, err);
    if (!options->format &&
        (text_equal(options->path, "-") || text_starts_with(options->path, "/dev/")))
        options->format = outcome_formats;
    return options->format || fail_advise(err, "Or give --format");
}

void gate_flags_deinit(struct gate_flags *flags)
{
    reading_deinit(&flags->reading);
    vec_deinit(&flags->options.source.folders);
}
