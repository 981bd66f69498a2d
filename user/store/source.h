/* What load.c shares with the reader of each kind of file. */
#pragma once

#include "profile/profile.h"
#include "store/input.h"

/* Limits on all the files that are loaded together. */
#define LOAD_MAX_ENTRIES (1U << 28) /* samples; stack nodes; and any other table's entries */
#define LOAD_MAX_DEPTH 65535
#define LOAD_MAX_LABELS 256 /* of one sample */
#define LOAD_MAX_NAMES 1000 /* reasons; facts */

/* What a sample weighs when its file has only counts: one period of 100 Hz, the usual rate. */
#define NOMINAL_WEIGHT_NS 10000000

struct source {
    const char *name;
    struct input input;
    struct profile *profile; /* takes the tables, and samples timed from this file's own start */
    struct profile head;     /* takes the mode, rate, times, counters, facts and notes */
    bool head_only;          /* the rest is not wanted, and may be skipped */
};

/* Each fails with a message that completes "cannot read FILE: ". */
bool read_rbpf(struct source *source, struct error *err);
bool read_pprof(struct source *source, struct error *err);
bool read_collapsed(struct source *source, struct error *err);

/* Whether the first bytes of a file could begin a pprof message. Text does not. */
bool looks_like_pprof(const uint8_t *bytes, size_t size);

/* Fails once the profile has outgrown LOAD_MAX_ENTRIES. */
bool source_within_limits(const struct source *source, struct error *err);
