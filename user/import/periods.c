#include "import/periods.h"

#include <math.h>

#include "base/clock.h"
#include "base/compare.h"
#include "base/units.h"
#include "import/foreign.h"
#include "profile/limits.h"

/* No profiler of Ruby samples much more often, so a smaller common divisor is chance. */
#define SHORTEST_PERIOD_NS (50 * NS_PER_US)

#define NEAR_FACTOR 1.6

typedef VEC(uint64_t) time_list;

static int compare_times(const void *first, const void *second)
{
    return compare_numbers(*(const uint64_t *)first, *(const uint64_t *)second);
}

/*
 * The mean of those near the median, to two digits. It empties the list. A timer of 9 ms that goes
 * by a tick of 4 ms gives gaps of 8 and 12, while a gap of twice the rest is a missed sample.
 */
static uint64_t take_usual(time_list *times)
{
    vec_sort(times, compare_times);
    size_t middle = (times->count - 1) / 2;
    double median = times->count ? (double)times->items[middle] : 0;
    double sum = 0, count = 0;
    vec_for_each (time, times) {
        if ((double)*time <= median * NEAR_FACTOR && (double)*time * NEAR_FACTOR >= median) {
            sum += (double)*time;
            count++;
        }
    }
    vec_deinit(times);
    uint64_t mean = count ? (uint64_t)fmin(sum / count, (double)PROFILE_MAX_AMOUNT) : 0, step = 1;
    while (mean / step >= 100)
        step *= 10;
    return (mean + step / 2) / step * step;
}

struct timers {
    const struct profile *profile;
    enum timer_scope scope;
};

static uint32_t timer_of(const struct timers *timers, const struct sample *sample)
{
    return timers->scope == TIMER_OF_THREAD
               ? sample->context
               : timers->profile->contexts.items[sample->context].process;
}

static int compare_samples(const void *first, const void *second, void *timers)
{
    const struct sample *a = first, *b = second;
    return compare_numbers(a->metric, b->metric) ?: compare_numbers(timer_of(timers, a), timer_of(timers, b)) ?: compare_numbers(a->start_ns, b->start_ns);
}

uint64_t periods_estimate(struct profile *profile, enum timer_scope scope)
{
    struct timers timers = {profile, scope};
    time_list gaps = {0};
    if (profile->samples.count)
        qsort_r(profile->samples.items, profile->samples.count, sizeof(struct sample),
                compare_samples, &timers);
    for (size_t i = 1; i < profile->samples.count; i++) {
        const struct sample *next = &profile->samples.items[i], *sample = next - 1;
        if (next->metric == METRIC_TIME && timer_of(&timers, next) == timer_of(&timers, sample) &&
            sample->count && next->start_ns > sample->start_ns)
            vec_push(&gaps, (next->start_ns - sample->start_ns) / sample->count);
    }
    return take_usual(&gaps);
}

static void weigh(struct profile *profile, uint64_t period_ns)
{
    vec_for_each (sample, &profile->samples)
        if (sample->metric == METRIC_TIME &&
            __builtin_mul_overflow((uint64_t)sample->count, period_ns, &sample->weight))
            sample->weight = UINT64_MAX;
}

void periods_weigh(struct profile *profile, uint64_t period_ns)
{
    weigh(profile, period_ns);
    profile->rate = period_ns ? (uint32_t)((NS_PER_S + period_ns / 2) / period_ns) : 0;
}

void periods_weigh_nominally(struct profile *profile)
{
    weigh(profile, NOMINAL_WEIGHT_NS);
    profile->unweighted = true;
    foreign_forget_times(profile);
}

uint64_t periods_in(uint64_t ns, uint64_t period_ns)
{
    uint64_t count = period_ns && ns > period_ns ? (ns + period_ns / 2) / period_ns : 1;
    return count < FOREIGN_COUNT_LIMIT ? count : FOREIGN_COUNT_LIMIT - 1;
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static uint64_t period_of_weights(const struct profile *profile)
{
    time_list weights = {0};
    uint64_t divisor = 0;
    vec_for_each (sample, &profile->samples) {
        if (sample->metric != METRIC_TIME || !sample->weight)
            continue;
        vec_push(&weights, sample->weight);
        divisor = common_divisor(sample->weight, divisor);
    }
    uint64_t usual = take_usual(&weights);
    return divisor >= SHORTEST_PERIOD_NS ? divisor : usual;
}

void periods_count(struct profile *profile)
{
    bool has_changed = false;
    uint64_t period_ns = period_of_weights(profile);
    profile->counters.samples = 0;
    vec_for_each (sample, &profile->samples) {
        if (sample->metric != METRIC_TIME)
            continue;
        uint64_t count = periods_in(sample->weight, period_ns);
        has_changed |= count != sample->count;
        sample->count = count;
        profile->counters.samples += count;
    }
    profile->counters.taken = profile->counters.samples;
    if (has_changed)
        profile_note(profile, "The file has times but no counts of samples: each %s counts as one",
                     format_duration(period_ns).text);
}

void periods_begin_at_first(struct profile *profile)
{
    uint64_t first = UINT64_MAX;
    vec_for_each (sample, &profile->samples)
        first = sample->start_ns < first ? sample->start_ns : first;
    vec_for_each (sample, &profile->samples)
        sample->start_ns -= first;
    periods_cover(profile);
}

void periods_cover(struct profile *profile)
{
    vec_for_each (sample, &profile->samples) {
        uint64_t end = sample->start_ns + sample_span_ns(profile, sample);
        profile->duration_ns = end > profile->duration_ns ? end : profile->duration_ns;
    }
}
