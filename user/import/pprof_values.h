/* Makes samples of the values of a pprof sample, which has one for each sample type. */
#pragma once

#include "profile/profile.h"

#define PPROF_MAX_VALUES 64

struct pprof_type {
    const char *name;
    const char *unit;
    uint64_t scale;  /* to the unit of its metric */
    uint32_t metric; /* METRIC_TIME unless it has one of its own */
    bool is_used;    /* some sample has a value for it */
};

/* Fill in `types` and `count`, and call the functions in their order. */
struct pprof_values {
    struct pprof_type types[PPROF_MAX_VALUES];
    size_t count;
    uint64_t period_ns;
    const struct pprof_type *time;    /* the first that is a time, or NULL */
    const struct pprof_type *samples; /* the one that counts samples, or NULL */
    uint32_t shown;                   /* the metric that a report is about unless told otherwise */
};

/* Sets the profile's mode, rate and metrics. `period_type` has only a name and a unit. */
void pprof_values_begin(struct pprof_values *values, struct profile *profile,
                        const struct pprof_type *period_type, uint64_t period);

/* `sample` has its stack, context and state. It fails if a number is negative or too large. */
bool pprof_values_add(struct pprof_values *values, struct profile *profile, const uint64_t *numbers,
                      struct sample sample);

/* Leaves a note of what --metric calls each type, unless the file has only time. */
void pprof_values_end(const struct pprof_values *values, struct profile *profile);
