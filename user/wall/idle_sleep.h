/*
 * Lets the loader sleep through wall mode's ticks while every thread does. The tasks are marked as
 * watched, and the sampler wakes the loader when the first of them changes.
 */
#pragma once

#include "wall/thread_table.h"

/* Begin it with the first two members, and zeroes. */
struct idle_sleep {
    struct ticks *ticks;
    const struct sampler_task_tables *shared;
    unsigned idle_inspections; /* in a row */
    bool is_on;
};

/* Call it after each inspection of `tables`, with whether no thread had changed. */
void idle_sleep_consider(struct idle_sleep *sleep, const struct map *tables, bool was_idle);

/*
 * Counts the ticks that it slept through as inspected, but for the last before `time`. It ends if a
 * watched task has changed.
 */
void idle_sleep_advance(struct idle_sleep *sleep, uint64_t time);

/* Does that, and ends it. */
void idle_sleep_end(struct idle_sleep *sleep, uint64_t time);
