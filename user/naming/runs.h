/*
 * Tells one request, job or test from the next, by the addresses of objects that are new in each.
 *
 * An address can be used again only after a GC. So the same addresses mean another run only if the
 * fiber has been seen without them, and the collector has run since it was last seen with them.
 * A process that is forked within a run, as for `system`, has its addresses too, and is part of it.
 */
#pragma once

#include "base/map.h"
#include "records.h"

/* All zeroes is an empty one. */
struct run_table {
    struct map recent; /* by process and fiber */
    struct map older;  /* dropped when `recent` is full, and takes its place */
    uint64_t last_identity;
};

void run_table_deinit(struct run_table *table);

/* How a sample's process began. All zeroes if it is no known process's fork. */
struct fork_origin {
    uint64_t parent; /* serial */
    uint64_t time;
};

/* The identity of a run that a sample is in. `objects` is a hash of those addresses. */
uint64_t run_table_identify(struct run_table *table, const struct sample_record *record,
                            struct fork_origin origin, uint64_t objects);

/* Call it after that, if all of the sample's runs are known. Its fiber's other runs have ended. */
void run_table_end_others(struct run_table *table, const struct sample_record *record);
