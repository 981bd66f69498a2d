#include "analysis/metrics.h"

#include "base/text.h"

static bool fail_for_lack(const struct profile *profile, const char *name, struct error *err)
{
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
    *id = name ? profile_find_metric(profile, name) : profile_own_metric(profile);
    if (text_equal(name, "time"))
        return profile->mode != MODE_FAULTS ||
               fail(err, "this profile holds page faults, and no time");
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
    return id == METRIC_TIME ? of_time[profile->mode] : of_memory[metric];
}

char *metric_words(const struct profile *profile, uint32_t id)
{
    const char *words = wording_of(profile, id).words;
    AUTO_FREE char *name = text_printable(profile->metrics.items[id].name);
    return words ? xstrdup(words) : xasprintf("of %s", name);
}

const char *metric_title(const struct profile *profile, uint32_t id)
{
    return wording_of(profile, id).title;
}
