/* Reads each Ruby's memory once a second, and adds that and its GC runs to the profile. */
#pragma once

#include "naming/sample_sink.h"
#include "process/table.h"

/* Begin it with the sink, and zeroes. */
struct memory_series {
    struct sample_sink *sink;
    struct map by_serial;
    uint64_t rounds;
};

void memory_series_deinit(struct memory_series *series);

void memory_series_add_process(struct memory_series *series, struct followed_process *process);
void memory_series_end_process(struct memory_series *series, struct followed_process *process);

/* Each is of any process. One that has had no sample is read less often if there are many. */
void memory_series_take_gc(const struct memory_series *series, const struct gc_record *record);
void memory_series_take_sample(const struct memory_series *series, uint64_t serial);

/* Call it once a second, and at the end. */
void memory_series_read(struct memory_series *series);
