/* What a comparison tells beside its own metric: times and counts of each run as a whole. */
#pragma once

#include "gate/blame.h"

enum measure_id {
    MEASURE_CPU,
    MEASURE_ELAPSED,
    MEASURE_OBJECTS,
    MEASURE_WAITS,
    MEASURE_QUERIES,

    /* These take no threshold. */
    MEASURE_WAITING, /* the time for which no thread could run */
    MEASURE_GC,      /* a part of the CPU time */
    MEASURE_COUNT,
};

#define MEASURE_NAMES "cpu, elapsed, objects, waits or queries"

struct measure_kind {
    const char *name;
    const char *title;  /* heads a row */
    const char *words;  /* stand in a sentence */
    const char *metric; /* that has its stacks, unless that is time */
    bool is_count;
};

const struct measure_kind *measure_kind(enum measure_id id);

/* Of a mean run. The rise of MEASURE_WAITING is estimated even if that is not known. */
struct measure {
    bool is_known;
    double mean[SIDE_COUNT];
    struct estimate rise; /* head less base */
    double least_error;   /* of a rise in a count, since equal counts may be luck */
    bool explains_noise;  /* of MEASURE_GC: the rest of the CPU time is far steadier than all */
};

/* Of the samples that the views of `blame` select. */
void measures_find(struct measure measures[MEASURE_COUNT], const struct series series[SIDE_COUNT],
                   const struct blame *blame, bool paired);

/* Its rise, with an error of at least `least_error`. */
struct estimate measure_cautious_rise(const struct measure *measure);

/* The rise that a threshold, as a fraction of the base, stands for. */
double measure_limit(const struct measure *measure, enum measure_id id, double threshold);

enum verdict measure_verdict(const struct measure *measure, enum measure_id id, double threshold,
                             struct significance levels);

/* Whether it rose by at least `amount`, and surely not by chance. */
bool measure_has_risen(const struct measure *measure, double amount);
