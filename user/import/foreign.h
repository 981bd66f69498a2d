/* What the importers of other profilers' files share. */
#pragma once

#include "profile/foreign_facts.h"
#include "profile/profile.h"

/* What a sample weighs when its file has only counts: one period of 100 Hz, the usual rate. */
#define NOMINAL_WEIGHT_NS 10000000

#define FOREIGN_COUNT_LIMIT (1ULL << 56)
#define FOREIGN_LINE_MAX_SIZE (16U << 20)

/* The metric of bytes of which a file does not say whether they were allocated or are retained. */
#define METRIC_NAME_SIZE "size"

/* Completes `frame` from a name and a file, which may be NULL, and adds it. */
uint32_t foreign_frame(struct profile *profile, const char *name, const char *file,
                       struct frame frame);

/* Adds and counts a sample. */
void foreign_sample(struct profile *profile, struct sample sample);

/* Counts samples that the profiler says it missed. */
void foreign_lose(struct profile *profile, uint64_t count);

/* Finds or adds a metric. It gives METRIC_TIME if there is no room, or the name is taken. */
uint32_t foreign_metric(struct profile *profile, const struct metric *metric);

/* The nanoseconds in a unit such as "milliseconds", or 0 if it is not one of time. */
uint64_t foreign_unit_ns(const char *unit);

/* For samples whose starts are no times, or not on the clock of the rest. */
void foreign_forget_times(struct profile *profile);

/* Gives the name "main" to each thread that has only a number, and was seen within <main>. */
void foreign_name_main_threads(struct profile *profile);

/* A frame's line, or 0 if the number cannot be one. */
int32_t foreign_line(int64_t number);

/* Call it after each sample. It fails once the tables or the counts are too large. */
bool foreign_check_size(const struct profile *profile, struct error *err);

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The size of the byte order mark that begins the text, or 0. */
size_t foreign_mark_size(const void *text, size_t size);
