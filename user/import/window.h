/* Applies --since and --until to whole files, and to the samples that a view cannot cut. */
#pragma once

#include "import/file.h"

/* Unix times, each 0 for no bound. */
struct time_window {
    uint64_t since_ns;
    uint64_t until_ns;
};

static inline bool window_is_bounded(struct time_window window)
{
    return window.since_ns || window.until_ns;
}

static inline bool window_overlaps(struct time_window window, uint64_t start_ns, uint64_t end_ns)
{
    return end_ns >= window.since_ns && (!window.until_ns || start_ns < window.until_ns);
}

/* Whether any of a file that has a date lies in the window. */
bool window_overlaps_file(struct time_window window, const struct profile_file *file);

/*
 * Drops the samples without exact times whose part lies outside the window. Returns how many it
 * has kept, by their counts, that may yet lie outside it.
 */
uint64_t window_drop_untimed(struct time_window window, struct profile *profile);
