/* Which metric a report is about, and the words for it. */
#pragma once

#include "profile/profile.h"

/* What --metric takes, for help and errors. */
#define METRIC_NAMES "time, queries, objects, bytes, retained-objects or retained-bytes"

/* A NULL `name` is the profile's own. The error says how to record a metric that it lacks. */
bool metric_choose(const struct profile *profile, const char *name, uint32_t *id,
                   struct error *err);

/* MEMORY_METRIC_COUNT for any other. */
enum memory_metric memory_metric_of(const struct profile *profile, uint32_t id);

/* A bit for each of the profile's metrics of memory, by its id. */
uint32_t memory_metric_bits(const struct profile *profile);

/* What follows an amount: "objects allocated", "of CPU time". It may be empty. To free(). */
char *metric_words(const struct profile *profile, uint32_t id);

/* What heads a column: "Objects", "CPU time". NULL for a metric that this rbpf does not know. */
const char *metric_title(const struct profile *profile, uint32_t id);
