/* The numbers of GC.stat that can be had from outside. */
#pragma once

#include "ruby/ruby.h"

struct gc_counts {
    uint64_t minor_runs;
    uint64_t major_runs;
    uint64_t allocated; /* objects; zero if their count cannot be found */
};

/* Where the counts of allocated objects are: one, or from 3.3 on one for each size of slot. */
struct allocation_counters {
    uint64_t first; /* zero if they were not found */
    uint32_t count;
    uint32_t stride;
};

struct allocation_counters ruby_find_allocation_counters(const struct ruby *ruby);

/* False if the collector cannot be read, is counting just now or has been freed. */
bool ruby_read_gc_counts(const struct ruby *ruby, const struct allocation_counters *counters,
                         struct gc_counts *counts);
