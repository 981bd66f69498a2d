/* Counts database queries by stack, as samples of METRIC_NAME_QUERIES. */
#pragma once

#include "naming/namer.h"

struct queries;

/* `beside_allocations` leaves those their breakpoints. What cannot be counted becomes a note. */
struct queries *queries_create(struct process_table *processes, struct namer *namer,
                               struct sample_sink *sink, bool beside_allocations);
void queries_destroy(struct queries *queries);

/* Call it for each profile, before its first sample. */
void queries_begin_profile(struct queries *queries);

/* As `struct process_listener` and `struct sampler_listener` describe them. */
void queries_add_process(struct queries *queries, const struct followed_process *process,
                         const struct followed_process *parent);
void queries_end_process(struct queries *queries, const struct followed_process *process,
                         uint64_t time);
void queries_take_mapping(struct queries *queries, pid_t pid, const struct mapping *mapping);

void queries_take_record(struct queries *queries, const struct sample_record *record);

/* Adds the samples that are held back, and so lets go of the profile's ids; and notes any loss. */
void queries_flush(struct queries *queries);

/* Call it for each profile, after its last sample. */
void queries_end_profile(struct queries *queries);

/* Once this returns, all of their samples can be drained. */
void queries_stop(struct queries *queries);
