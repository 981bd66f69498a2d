/* For files that have counts without times, times without counts, or a clock of their own. */
#pragma once

#include "profile/profile.h"

/* Whose samples are one period apart. */
enum timer_scope {
    TIMER_OF_PROCESS,
    TIMER_OF_THREAD,
};

/*
 * The usual time from one sample to the next, for each that the first stands for, to two digits.
 * It is 0 if there are no two. This sorts the samples by process or thread, and then by start.
 */
uint64_t periods_estimate(struct profile *profile, enum timer_scope scope);

/* Gives each sample of time its count of periods as its weight, and the profile that rate. */
void periods_weigh(struct profile *profile, uint64_t period_ns);

/* The same with a nominal period, for a profile that is then shown in counts. */
void periods_weigh_nominally(struct profile *profile);

/* How many periods a time stands for: one at least. */
uint64_t periods_in(uint64_t ns, uint64_t period_ns);

/*
 * Makes the counts of the samples of time follow their weights, as collapsed stacks need. If that
 * changes any it leaves a note. The period is found from the weights.
 */
void periods_count(struct profile *profile);

/* Moves the earliest start to zero, and makes the duration reach the latest end. */
void periods_begin_at_first(struct profile *profile);

/* Only the latter. */
void periods_cover(struct profile *profile);
