#include "import/window.h"

/* A merged file that does not list its parts may have samples long after its duration. */
bool window_overlaps_file(struct time_window window, const struct profile_file *file)
{
    const struct profile *profile = &file->profile;
    uint64_t last = profile->span_ns;
    vec_for_each (sample, &profile->samples) {
        uint64_t span = sample->timing == TIMING_EXACT ? sample_span_ns(profile, sample) : 0;
        if (sample->start_ns + span > last + 1)
            last = sample->start_ns + span - 1;
    }
    return window_overlaps(window, profile->start_unix_ns, profile->start_unix_ns + last);
}

/* When the untimed part that began at `start` ended, or UINT64_MAX if that is not known. */
static uint64_t end_of_part(const struct profile *profile, uint64_t start)
{
    uint64_t duration = 0;
    vec_for_each (part, &profile->parts)
        if (part->untimed && part->start_unix_ns == start && part->duration_ns > duration)
            duration = part->duration_ns;
    return duration ? start + duration : UINT64_MAX;
}

uint64_t window_drop_untimed(struct time_window window, struct profile *profile)
{
    uint64_t uncertain = 0, start = 0, end = 0;
    size_t kept = 0;
    vec_for_each (sample, &profile->samples) {
        if (sample->timing == TIMING_OF_FILE) {
            if (start != profile->start_unix_ns + sample->start_ns) {
                start = profile->start_unix_ns + sample->start_ns;
                end = end_of_part(profile, start);
            }
            if (!window_overlaps(window, start, end - 1))
                continue;
            if (start < window.since_ns || (window.until_ns && end > window.until_ns))
                uncertain += sample->count;
        } else if (sample->timing == TIMING_UNKNOWN) {
            uncertain += sample->count;
        }
        profile->samples.items[kept++] = *sample;
    }
    profile->samples.count = kept;
    return uncertain;
}
