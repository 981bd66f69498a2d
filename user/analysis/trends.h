/* How each process's memory has moved, and its GC runs by their reasons. */
#pragma once

#include "analysis/view.h"

struct trend {
    struct process process; /* a copy */
    struct memory_reading first, last;
    /* For a straight line through the readings, by least squares; from the first. */
    double count, seconds, bytes, seconds_squared, seconds_by_bytes;
};

/* All zeroes is an empty one. Readings may come in batches, so that memory stays bounded. */
struct trends {
    VEC(struct trend) processes;
    struct map index;
    struct gc_batch gc[GC_MAJOR_CAUSE_COUNT][GC_CAUSE_COUNT];
};

void trends_deinit(struct trends *trends);

/* Adds the readings and GC runs of a profile, those of one process in order. */
void trends_add_reading(struct trends *trends, const struct profile *profile,
                        const struct memory_reading *reading);
void trends_add_gc(struct trends *trends, const struct gc_batch *batch);

/* Adds all that pass the view's filters, in any order. */
void trends_add_view(struct trends *trends, const struct view *view);

/* Puts the process that grew most first. Nothing may be added afterwards. */
void trends_rank(struct trends *trends);

/* Of the resident size, in bytes a second; NAN if there are too few readings. */
double trend_slope(const struct trend *trend);

/* Of all processes together. In the slope, pages that they share count for each. */
struct trend_sum {
    uint64_t last_objects;
    double slope;
    struct gc_batch minor, major, all;
};

struct trend_sum trends_sum(const struct trends *trends);

typedef VEC(const struct memory_reading *) reading_order;

/* The view's readings, by time. */
reading_order readings_in_order(const struct view *view);
