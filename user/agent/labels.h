/* The labels of a store's series. */
#pragma once

#include "profile/profile.h"

#define MAX_SERIES_LABELS 30 /* Pyroscope's default, which counts those of a sample too */
#define MAX_GIVEN_LABELS 12
#define MAX_LABEL_BYTES 500 /* escaping may make that four times as long, and 2,048 are allowed */

struct series_label {
    const char *name;
    const char *value;
};

typedef VEC(struct series_label) series_labels;

/* The value of the label, or NULL. */
const char *series_label_value(const series_labels *labels, const char *name);

/* The nearest name that every store accepts, to free(). */
char *series_label_name(const char *name);

/* Chooses which labels of a profile's samples a store gets. */
struct label_choice {
    struct profile *profile;
    size_t store_labels;    /* how many the store or its protocol adds to a series */
    bool has_sample_labels; /* if not, a span's id would make a series too */
    struct map *told;       /* hashes of the names whose absence has been explained */
};

/*
 * The set of the context's endpoint, job and labels that may go with those of `series`, under names
 * that are valid and not taken. It says, once for each name, why one is left out.
 */
uint32_t labels_for_store(const struct label_choice *choice, const struct context *context,
                          const series_labels *series);
