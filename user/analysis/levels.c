#include "analysis/levels.h"

static bool is_level(const struct profile *profile, const struct sample *sample)
{
    return profile->metrics.items[sample->metric].is_level;
}

static uint64_t *last_start_of(const struct levels *levels, const struct sample *sample)
{
    const struct profile *profile = levels->profile;
    size_t process = profile->contexts.items[sample->context].process;
    return &levels->last_starts[process * profile->metrics.count + sample->metric];
}

void levels_init(struct levels *levels, const struct profile *profile, uint64_t since_ns,
                 uint64_t until_ns)
{
    *levels = (struct levels){.profile = profile};
    vec_for_each (metric, &profile->metrics)
        if (metric->is_level && !levels->last_starts)
            levels->last_starts =
                xcalloc(profile->processes.count * profile->metrics.count, sizeof(uint64_t));
    for (size_t i = 0; levels->last_starts && i < profile->samples.count; i++) {
        const struct sample *sample = &profile->samples.items[i];
        bool is_within = sample->timing != TIMING_EXACT ||
                         (sample->start_ns >= since_ns && sample->start_ns < until_ns);
        if (is_level(profile, sample) && is_within &&
            sample->start_ns > *last_start_of(levels, sample))
            *last_start_of(levels, sample) = sample->start_ns;
    }
}

void levels_deinit(struct levels *levels)
{
    free(levels->last_starts);
}

bool levels_count(const struct levels *levels, const struct sample *sample)
{
    return !levels->last_starts || !is_level(levels->profile, sample) ||
           (sample->start_ns == *last_start_of(levels, sample) &&
            (sample->count || sample->weight));
}

void levels_keep_last(struct profile *profile)
{
    CLEANUP(levels_deinit) struct levels levels;
    levels_init(&levels, profile, 0, UINT64_MAX);
    size_t kept = 0;
    vec_for_each (sample, &profile->samples) {
        if (!levels_count(&levels, sample))
            continue;
        sample->start_ns = is_level(profile, sample) ? 0 : sample->start_ns;
        profile->samples.items[kept++] = *sample;
    }
    profile->samples.count = kept;
}
