/* Two series of runs, compared. */
#pragma once

#include "gate/measure.h"

/* All zeroes is an empty one. */
struct comparison {
    const struct series *series; /* by side */
    bool paired;
    struct blame blame;
    struct assessment assessment;
    struct measure measures[MEASURE_COUNT];
};

/*
 * Fails if the sides measure different things, or one has no samples. Its arguments must outlive
 * it, unchanged. Call comparison_deinit() after a failure too.
 */
bool comparison_init(struct comparison *comparison, const struct series series[SIDE_COUNT],
                     bool paired, const struct selection *selection, struct error *err);
void comparison_deinit(struct comparison *comparison);

/*
 * Compares runs by the stacks of one measure, with the filters of `whole` and no measures. False if
 * they have no such stacks.
 */
bool comparison_init_of_measure(struct comparison *part, const struct comparison *whole,
                                const struct series series[SIDE_COUNT], enum measure_id id);

/* The measure that its own metric is, or MEASURE_COUNT. */
enum measure_id comparison_own_measure(const struct comparison *comparison);

static inline bool comparison_ran_together(const struct comparison *comparison)
{
    return comparison->paired && series_ran_together(&comparison->series[HEAD]);
}

/* Whether there are runs enough to tell anything of the noise. */
bool comparison_knows_noise(const struct comparison *comparison);

/* What turns a side's sum over all runs into a time like those of `assessment.changes`. */
double comparison_scale(const struct comparison *comparison, enum side side);

/* It tells the metric and its unit. */
static inline const struct view *comparison_view(const struct comparison *comparison)
{
    return &comparison->blame.sides[HEAD].view;
}

static inline const struct method *method_of_change(const struct comparison *comparison,
                                                    const struct change *change)
{
    return &comparison->blame.methods.items[change->id];
}
