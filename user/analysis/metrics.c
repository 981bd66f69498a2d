#include "analysis/metrics.h"

#include "base/text.h"
#include "profile/foreign_facts.h"

static bool is_imported(const struct profile *profile)
{
    return profile_fact(profile, FACT_IMPORTED) != NULL;
}

static bool can_be_chosen(const char *name)
{
    return !text_equal(name, METRIC_NAME_WAITS) && !text_equal(name, METRIC_NAME_CALLEES);
}

/* Whether it is another profiler's, and has samples but none of time. */
static bool lacks_time(const struct profile *profile)
{
    if (!is_imported(profile))
        return false;
    bool has_others = false;
    vec_for_each (sample, &profile->samples) {
        if (sample->metric == METRIC_TIME)
            return false;
        has_others = has_others || can_be_chosen(profile->metrics.items[sample->metric].name);
    }
    return has_others;
}

/* Another profiler's file may have metrics of any name. */
static bool fail_with_choices(const struct profile *profile, const char *name, struct error *err)
{
    AUTO_FREE char *list = NULL;
    for (uint32_t id = lacks_time(profile); id < profile->metrics.count; id++) {
        if (!can_be_chosen(profile->metrics.items[id].name))
            continue;
        AUTO_FREE char *before = list;
        list =
            xasprintf("%s%s%s", before ?: "", before ? ", " : "", profile->metrics.items[id].name);
    }
    return fail(err, "this profile has no metric %s. It has: %s", name, list);
}

static uint32_t default_metric(const struct profile *profile)
{
    uint32_t id = profile_own_metric(profile);
    if (id != METRIC_TIME || !lacks_time(profile))
        return id;
    id = profile_find_memory_metric(profile, MEMORY_RETAINED_BYTES) ?: METRIC_TIME + 1;
    while (!can_be_chosen(profile->metrics.items[id].name))
        id++;
    return id;
}

/* The sample types of Go's heap profiles are other names for the metrics of memory. */
static uint32_t find_metric(const struct profile *profile, const char *name)
{
    static const char *const types[MEMORY_METRIC_COUNT] = {"alloc_objects", "alloc_space",
                                                           "inuse_objects", "inuse_space"};
    for (enum memory_metric metric = 0; metric < MEMORY_METRIC_COUNT; metric++)
        if (text_equal(name, types[metric]))
            return profile_find_memory_metric(profile, metric);
    return can_be_chosen(name) ? profile_find_metric(profile, name) : METRIC_TIME;
}

static bool fail_for_lack(const struct profile *profile, const char *name, struct error *err)
{
    if (is_imported(profile))
        return fail_with_choices(profile, name, err);
    for (enum memory_metric metric = 0; metric < MEMORY_METRIC_COUNT; metric++)
        if (text_equal(name, memory_metric(metric)->name))
            return fail(err,
                        "this profile holds %s, and has no metric %s. Record with --mode alloc",
                        mode_subject(profile->mode), name);
    if (text_equal(name, METRIC_NAME_QUERIES))
        return fail(err, "this profile has no count of queries. Record with --queries");
    return fail(err, "--metric takes " METRIC_NAMES ", not '%s'", name);
}

bool metric_choose(const struct profile *profile, const char *name, uint32_t *id, struct error *err)
{
    *id = name ? find_metric(profile, name) : default_metric(profile);
    if (text_equal(name, "time") && profile->mode == MODE_FAULTS)
        return fail(err, "this profile holds page faults, and no time");
    if (text_equal(name, "time"))
        return !lacks_time(profile) || fail_with_choices(profile, name, err);
    if (text_equal(name, METRIC_NAME_WAITS))
        return fail(err, "--metric takes " METRIC_NAMES ". For waits, use --waits");
    return !name || *id != METRIC_TIME || fail_for_lack(profile, name, err);
}

enum memory_metric memory_metric_of(const struct profile *profile, uint32_t id)
{
    enum memory_metric metric = 0;
    while (metric < MEMORY_METRIC_COUNT &&
           !text_equal(profile->metrics.items[id].name, memory_metric(metric)->name))
        metric++;
    return metric;
}

uint32_t memory_metric_bits(const struct profile *profile)
{
    uint32_t bits = 0;
    for (uint32_t id = 0; id < profile->metrics.count; id++)
        bits |= (uint32_t)(memory_metric_of(profile, id) < MEMORY_METRIC_COUNT) << id;
    return bits;
}

struct wording {
    const char *title;
    const char *words;
};

static struct wording wording_of(const struct profile *profile, uint32_t id)
{
    static const struct wording of_time[MODE_COUNT] = {
        [MODE_UNKNOWN] = {"Time", ""},
        [MODE_CPU] = {"CPU time", "of CPU time"},
        [MODE_WALL] = {"Wall time", "of wall time"},
        [MODE_ALLOC] = {"CPU time", "of CPU time"},
        [MODE_FAULTS] = {"Time", ""},
    };
    static const struct wording of_memory[MEMORY_METRIC_COUNT + 1] = {
        [MEMORY_OBJECTS] = {"Objects", "objects allocated"},
        [MEMORY_BYTES] = {"Bytes", "of slots allocated"},
        [MEMORY_RETAINED_OBJECTS] = {"Retained", "objects retained"},
        [MEMORY_RETAINED_BYTES] = {"Retained bytes", "of slots retained"},
    };
    if (text_equal(profile->metrics.items[id].name, METRIC_NAME_QUERIES))
        return (struct wording){"Queries", "queries"};
    enum memory_metric metric = memory_metric_of(profile, id);
    if (profile->mode == MODE_FAULTS && metric == MEMORY_BYTES)
        return (struct wording){"Touched", "of memory first touched"};
    /* Other profilers count what an object has outside its slot too. */
    if (is_imported(profile) && (metric == MEMORY_BYTES || metric == MEMORY_RETAINED_BYTES))
        return (struct wording){of_memory[metric].title,
                                metric == MEMORY_BYTES ? "allocated" : "retained"};
    return id == METRIC_TIME ? of_time[profile->mode] : of_memory[metric];
}

char *metric_words(const struct profile *profile, uint32_t id)
{
    const char *words = wording_of(profile, id).words;
    AUTO_FREE char *name = text_printable(profile->metrics.items[id].name);
    if (words)
        return xstrdup(words);
    return xasprintf("%s%s", profile->metrics.items[id].unit == UNIT_ITEMS ? "" : "of ", name);
}

const char *metric_title(const struct profile *profile, uint32_t id)
{
    return wording_of(profile, id).title;
}
