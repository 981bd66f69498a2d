#include "gate/series.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "base/nanoseconds.h"
#include "import/folder.h"
#include "import/load.h"

#define MAX_LOST_PERCENT 1

void series_init(struct series *series)
{
    *series = (struct series){0};
    profile_init(&series->profile);
}

void series_deinit(struct series *series)
{
    profile_deinit(&series->profile);
    vec_deinit(&series->runs);
}

/* Takes the fact away, since it is of one run and the next must not be merged with it. */
static double take_gauge(struct profile *profile)
{
    vec_for_each (fact, &profile->facts) {
        if (strcmp(fact->name, FACT_GAUGE) != 0)
            continue;
        double gauge = strtod(fact->value, NULL);
        free(fact->name);
        free(fact->value);
        *fact = profile->facts.items[--profile->facts.count];
        return isfinite(gauge) && gauge > 0 ? gauge : 0;
    }
    return 0;
}

static bool end_run(struct series *series, const char *name, struct error *err)
{
    struct profile *profile = &series->profile;
    uint64_t start =
        profile->parts.count ? profile->parts.items[profile->parts.count - 1].start_unix_ns : 0;
    vec_push(&series->runs,
             (struct series_run){profile->samples.count, take_gauge(profile), start});
    if (profile->mode == MODE_WALL && profile_sampler(profile))
        profile_add_waits_metric(profile); /* which it lacks if no thread blocked */
    return series->runs.count <= SERIES_MAX_RUNS ||
           fail(err, "%s is past the limit of %d runs a side", name, SERIES_MAX_RUNS);
}

static bool load_run(void *series, const char *path, struct error *err)
{
    return import_file(&((struct series *)series)->profile, path, err) &&
           end_run(series, path, err);
}

bool series_load(struct series *series, const char *path, struct error *err)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return folder_each_profile(path, load_run, series, err);
    return load_run(series, path, err);
}

bool series_load_fd(struct series *series, int fd, const char *name, struct error *err)
{
    return import_fd(&series->profile, fd, name, err) && end_run(series, name, err);
}

uint64_t series_count_reason(const struct series *series, const char *name)
{
    vec_for_each (reason, &series->profile.counters.reasons)
        if (strcmp(reason->name, name) == 0)
            return reason->count;
    return 0;
}

unsigned series_gaps(const struct series *series)
{
    const struct counters *counters = &series->profile.counters;
    unsigned gaps = counters->lost * 100 > counters->taken * MAX_LOST_PERCENT ? GAP_LOST : 0;
    gaps |= series_count_reason(series, "throttled") ? GAP_THROTTLED : 0;
    gaps |= series_count_reason(series, "process_missed") ? GAP_PROCESSES : 0;
    gaps |= series_count_reason(series, "file_damaged") ? GAP_DAMAGED : 0;
    size_t start = 0;
    vec_for_each (run, &series->runs) {
        gaps |= run->end == start ? GAP_EMPTY_RUN : 0;
        start = run->end;
    }
    return gaps;
}

/* The advice is for the reason that most of the losses have. */
static const char *describe_losses(const struct series *series)
{
    uint64_t half = series->profile.counters.lost / 2;
    if (series_count_reason(series, "ring_full") > half)
        return "over 1% of its samples were lost. Lower --rate";
    if (series_count_reason(series, "stalled") > half)
        return "over 1% of its samples were lost while rbpf was kept from running. Use a less busy "
               "machine, or --mode cpu";
    return "over 1% of its samples were lost. 'rbpf report' on its runs gives the reasons";
}

const char *series_describe_gap(const struct series *series)
{
    unsigned gaps = series_gaps(series);
    if (gaps & GAP_DAMAGED)
        return "one of its files is cut off or damaged. Record that again";
    if (gaps & GAP_LOST)
        return describe_losses(series);
    if (gaps & GAP_THROTTLED)
        return "the kernel throttled its sampling. Lower --rate";
    if (gaps & GAP_PROCESSES)
        return "some of its processes were not followed";
    return "one of its runs has no samples. Record that again";
}

/* Zero if it is not known. */
static uint64_t time_of_run(const struct series *series, size_t run)
{
    const struct profile *profile = &series->profile;
    size_t first = series_run_start(series, run);
    if (!profile->start_unix_ns || first == series->runs.items[run].end)
        return 0;
    return profile->start_unix_ns + profile->samples.items[first].start_ns;
}

static bool began_at_once(const struct series *base, const struct series *head)
{
    for (size_t run = 0; run < base->runs.count; run++)
        if (head->runs.items[run].start_unix_ns - base->runs.items[run].start_unix_ns > NS_PER_MS)
            return false;
    return true;
}

bool series_are_interleaved(const struct series *base, const struct series *head)
{
    if (base->runs.count != head->runs.count)
        return false;
    if (series_ran_together(base) || series_ran_together(head))
        return began_at_once(base, head);
    uint64_t latest = 0;
    for (size_t run = 0; run < base->runs.count; run++) {
        uint64_t one = time_of_run(base, run), other = time_of_run(head, run);
        if (one <= latest || other <= latest)
            return false;
        latest = one > other ? one : other;
    }
    return true;
}
