/* Cuts an interval into what a store takes: each service's series, in parts within its limits. */
#pragma once

#include "agent/destination.h"

/*
 * .pushed counts a service's parts, and knows a service by its key. Raise the first when a file
 * would give other services than before, and the second when it would give other parts.
 */
#define SERIES_NAMING_VERSION 1
#define SERIES_CUTTING_VERSION 1

struct service {
    uint64_t key; /* a hash of its name, and never zero */
    const char *name;
};

/* The series of one interval. */
struct series_set {
    VEC(struct service) services; /* in the order of their keys */

    struct profile *profile;
    const struct destination *destination;
    struct strings texts;
    VEC(series_labels) series;
    struct map series_index; /* a hash of the labels, to one more than an index */
    struct selection selections[1 + MEMORY_METRIC_COUNT];
    struct view views[1 + MEMORY_METRIC_COUNT];
    size_t view_count;
};

/*
 * It rewrites the samples of `profile`, leaving out pids and threads: a store makes a series of
 * each set of labels. `told` is as in `struct label_choice`. The set must not be moved afterwards.
 */
void series_set_init(struct series_set *set, struct profile *profile,
                     const struct destination *destination, struct map *told);
void series_set_deinit(struct series_set *set);

/* False ends the cutting. */
typedef bool request_taker(void *context, const struct request *request, uint64_t samples);

/* The same profile and destination always give the same requests, in the same order. */
bool series_cut(const struct series_set *set, const struct service *service, request_taker *take,
                void *context);

/* Each differs between two destinations that may give other services, or other parts. */
uint64_t series_naming_hash(const struct destination *destination);
uint64_t series_cutting_hash(const struct destination *destination);
