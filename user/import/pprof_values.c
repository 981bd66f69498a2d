#include "import/pprof_values.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "import/foreign.h"
#include "import/periods.h"
#include "import/pprof.h"
#include "profile/limits.h"

#define for_each_type(type, values)                                \
    for (__typeof__ (&(values)->types[0])(type) = (values)->types; \
         (type) < (values)->types + (values)->count; (type)++)

/* MEMORY_METRIC_COUNT for any other. */
static enum memory_metric memory_metric_for(const char *type)
{
    static const char *const of_go[MEMORY_METRIC_COUNT] = {PPROF_MEMORY_TYPES};
    static const char *const of_datadog[MEMORY_METRIC_COUNT] = {
        "alloc-samples", "alloc-size", "heap-live-samples", "heap-live-size"};
    if (text_equal(type, PPROF_TOUCHED_TYPE))
        return MEMORY_BYTES;
    enum memory_metric metric = 0;
    while (metric < MEMORY_METRIC_COUNT && !text_equal(type, of_go[metric]) &&
           !text_equal(type, of_datadog[metric]))
        metric++;
    return metric;
}

static void take_mode(struct profile *profile, const struct pprof_type *type)
{
    bool is_wall = strstr(type->name, "wall");
    if (!profile->mode && foreign_unit_ns(type->unit) && (is_wall || strstr(type->name, "cpu")))
        profile->mode = is_wall ? MODE_WALL : MODE_CPU;
}

/* Beside a time or a period, any plain count is taken for that of the samples. */
static bool counts_samples(const struct pprof_values *values, const struct pprof_type *type)
{
    return !foreign_unit_ns(type->unit) && !text_equal(type->unit, "bytes") &&
           memory_metric_for(type->name) == MEMORY_METRIC_COUNT && !strstr(type->name, "alloc") &&
           (values->time || values->period_ns || strstr(type->name, "sample") || !*type->name);
}

static void give_metric(struct profile *profile, struct pprof_type *type)
{
    enum memory_metric memory = memory_metric_for(type->name);
    struct metric metric = {type->name, UNIT_ITEMS, false};
    if (foreign_unit_ns(type->unit))
        metric.unit = UNIT_NANOSECONDS;
    else if (text_equal(type->unit, "bytes"))
        metric.unit = UNIT_BYTES;
    if (memory < MEMORY_METRIC_COUNT)
        metric = *memory_metric(memory);
    /* rbpf gives some names a meaning of its own. */
    if (*metric.name && !profile_find_metric(profile, metric.name) &&
        !text_equal(metric.name, METRIC_NAME_WAITS) &&
        !text_equal(metric.name, METRIC_NAME_CALLEES))
        type->metric = foreign_metric(profile, &metric);
}

void pprof_values_begin(struct pprof_values *values, struct profile *profile,
                        const struct pprof_type *period_type, uint64_t period)
{
    values->period_ns = foreign_unit_ns(period_type->unit) * period;
    if (values->period_ns)
        profile->rate = (uint32_t)((NS_PER_S + values->period_ns / 2) / values->period_ns);
    for_each_type (type, values) {
        type->scale = foreign_unit_ns(type->unit) ?: 1;
        values->time = values->time ?: foreign_unit_ns(type->unit) ? type : NULL;
        take_mode(profile, type);
    }
    take_mode(profile, period_type);
    for_each_type (type, values)
        values->samples = values->samples ?: counts_samples(values, type) ? type : NULL;

    bool has_time = values->time || (values->period_ns && values->samples);
    for_each_type (type, values) {
        if (type != values->time && type != values->samples)
            give_metric(profile, type);
        if (has_time || !type->metric)
            continue;
        values->shown = values->shown ?: type->metric;
        if (memory_metric_for(type->name) < MEMORY_METRIC_COUNT && profile->mode != MODE_FAULTS)
            profile->mode = text_equal(type->name, PPROF_TOUCHED_TYPE) ? MODE_FAULTS : MODE_ALLOC;
    }
    values->shown = profile_own_metric(profile) ?: values->shown;
    profile->unweighted = !has_time && !values->shown;
}

static bool add_time(const struct pprof_values *values, struct profile *profile,
                     const uint64_t *numbers, struct sample sample)
{
    uint64_t count = values->samples ? numbers[values->samples - values->types] : 0;
    if (__builtin_mul_overflow(values->time ? numbers[values->time - values->types] : count,
                               values->time ? values->time->scale : values->period_ns ?: NOMINAL_WEIGHT_NS,
                               &sample.weight) ||
        count >= FOREIGN_COUNT_LIMIT || sample.weight > PROFILE_MAX_AMOUNT)
        return false;
    sample.count =
        values->samples || !values->time ? count : periods_in(sample.weight, values->period_ns);
    if (sample.count || sample.weight)
        foreign_sample(profile, sample);
    return true;
}

bool pprof_values_add(struct pprof_values *values, struct profile *profile, const uint64_t *numbers,
                      struct sample sample)
{
    if (!values->shown && !add_time(values, profile, numbers, sample))
        return false;
    /* A heap profile does not say how many samples an entry was made of. */
    uint64_t count = values->samples ? numbers[values->samples - values->types] : 0;
    sample.count = count && count < FOREIGN_COUNT_LIMIT ? count : 1;
    for_each_type (type, values) {
        uint64_t number = numbers[type - values->types];
        type->is_used |= number != 0;
        if (!type->metric || !number)
            continue;
        if (__builtin_mul_overflow(number, type->scale, &sample.weight) ||
            sample.weight > PROFILE_MAX_AMOUNT)
            return false;
        sample.metric = type->metric;
        if (type->metric == values->shown)
            foreign_sample(profile, sample);
        else
            profile_add_sample(profile, &sample);
    }
    return true;
}

void pprof_values_end(const struct pprof_values *values, struct profile *profile)
{
    AUTO_FREE char *list = NULL;
    bool has_others = false;
    for_each_type (type, values) {
        if (type == values->samples || (!type->is_used && !values->shown))
            continue;
        if (!type->metric && type != values->time) {
            profile_note(profile,
                         "The pprof sample type '%s' was left out: rbpf has no room for "
                         "it, or no name",
                         type->name);
            continue;
        }
        const char *metric = profile->metrics.items[type->metric].name;
        AUTO_FREE char *before = list;
        AUTO_FREE char *alias =
            text_equal(metric, type->name) ? xstrdup("") : xasprintf(" (%s)", type->name);
        list = xasprintf("%s%s%s%s", before ?: "", before ? ", " : "", metric, alias);
        has_others |= type->metric != METRIC_TIME;
    }
    if (profile->metrics.count > METRIC_TIME + 1)
        profile_set_fact(profile, FACT_IMPORTED, "pprof");
    if (has_others)
        profile_note(profile, "--metric chooses among the pprof file's sample types: %s", list);
}
