/* Samples that wait for the symbols of their native frames, while the event loop goes on. */
#pragma once

#include "naming/namer.h"

struct pending_sample {
    struct followed_process *process;
    struct code_map *map; /* its process's, at the time */
    struct sample_record *record;
    struct named_sample named; /* but for its frames */
};

/* Begin it with the first three members, and zeroes. The namer must not forget while any wait. */
struct pending_samples {
    struct namer *namer;
    struct sample_sink *sink;
    struct code *code;
    VEC(struct pending_sample) list;
};

void pending_samples_deinit(struct pending_samples *pending);

/* Keeps a copy of a sample that namer_name() turned down. If too many wait, it is added at once. */
void pending_samples_add(struct pending_samples *pending, struct followed_process *process,
                         struct code_map *map, const struct sample_record *record, size_t size,
                         const struct named_sample *named);

/* Adds those whose symbols have come to the sink. Call it at every step. */
void pending_samples_step(struct pending_samples *pending);

/* Adds them all: with `wait`, however long that takes, and otherwise without their native frames.
 */
void pending_samples_finish(struct pending_samples *pending, bool wait);
