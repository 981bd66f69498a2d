#include "analysis/margins.h"

#include <string.h>

#include "base/clock.h"
#include "base/compare.h"
#include "base/keyed.h"
#include "hash.h"

/* Files with no longer a gap between them, as the agent's, are one recording. */
#define MAX_GAP_NS (10 * NS_PER_MS)

/* A stretch of time, since the profile's start. */
struct period {
    uint64_t start_ns;
    uint64_t end_ns;
};

typedef VEC(struct period) period_list;

/* Of one thread in one period. */
struct ends {
    const struct period *period;
    const struct sample *first;
    const struct sample *last;
};

static int compare_periods(const void *first, const void *second)
{
    return compare_numbers(((const struct period *)first)->start_ns,
                           ((const struct period *)second)->start_ns);
}

/* In order. */
static period_list find_recorded_periods(const struct profile *profile)
{
    period_list periods = {0};
    vec_for_each (part, &profile->parts) {
        uint64_t start = part->start_unix_ns > profile->start_unix_ns
                             ? part->start_unix_ns - profile->start_unix_ns
                             : 0;
        if (!part->untimed)
            vec_push(&periods, (struct period){start, start + part->duration_ns});
    }
    if (!periods.count)
        vec_push(&periods, (struct period){0, profile->duration_ns});
    vec_sort(&periods, compare_periods);
    struct period *last = periods.items;
    vec_for_each (period, &periods) {
        if (period->start_ns > last->end_ns + MAX_GAP_NS)
            *++last = *period;
        else if (period->end_ns > last->end_ns)
            last->end_ns = period->end_ns;
    }
    periods.count = (size_t)(last - periods.items) + 1;
    return periods;
}

/* The last that starts no later than `ns`, or else the first. */
static const struct period *period_at(const period_list *periods, uint64_t ns)
{
    size_t low = 0, high = periods->count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(periods->items[middle].start_ns <= ns ? &low : &high) = middle;
    }
    return &periods->items[low];
}

static void narrow(uint64_t *margin, uint64_t from_ns, uint64_t to_ns)
{
    uint64_t distance = to_ns > from_ns ? to_ns - from_ns : 0;
    *margin = distance < *margin ? distance : *margin;
}

uint64_t *find_run_margins(const struct profile *profile)
{
    period_list periods = find_recorded_periods(profile);
    VEC(struct ends) threads = {0};
    CLEANUP(map_deinit) struct map index = {0};
    vec_for_each (sample, &profile->samples) {
        if (sample->metric != METRIC_TIME || sample->timing != TIMING_EXACT)
            continue;
        const struct context *who = &profile->contexts.items[sample->context];
        const struct period *period = period_at(&periods, sample->start_ns + sample->weight);
        uint64_t key =
            hash_mix(hash_pair((uintptr_t)period, who->process), who->thread ?: who->tid);
        struct ends *ends = vec_keyed(&threads, &index, key, (struct ends){period, sample, sample});
        ends->first = sample->start_ns < ends->first->start_ns ? sample : ends->first;
        ends->last = sample->start_ns > ends->last->start_ns ? sample : ends->last;
    }

    uint64_t *margins = xcalloc(profile->runs.count, sizeof(*margins));
    memset(margins, 0xff, profile->runs.count * sizeof(*margins));
    vec_for_each (ends, &threads) {
        narrow(&margins[ends->first->run], ends->period->start_ns, ends->first->start_ns);
        narrow(&margins[ends->last->run], ends->last->start_ns + ends->last->weight,
               ends->period->end_ns);
    }
    vec_deinit(&threads);
    vec_deinit(&periods);
    return margins;
}
