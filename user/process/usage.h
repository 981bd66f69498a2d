/* Counts what the Ruby processes use while they are followed, for `rbpf stat`. */
#pragma once

#include "proc/usage.h"

struct followed_process;

struct gc_counts {
    uint64_t minor_runs;
    uint64_t major_runs;
    uint64_t allocated; /* objects; zero if their count cannot be found */
};

struct usage {
    struct proc_usage kernel; /* `peak_bytes` is the largest process's, over its whole life */
    struct gc_counts gc;
    bool lacks_gc;        /* some process's collector could not be read */
    bool lacks_allocated; /* or its count of objects */
    uint64_t processes;
    uint64_t threads;
    uint64_t bpf_ns; /* the run time of our programs; zero if the kernel would not count it */
};

/* Begin it with `total`, and zeroes. */
struct usage_meters {
    struct usage *total;
    struct map by_serial;
};

void usage_meters_deinit(struct usage_meters *meters);

/* Begins to count a Ruby. */
void usage_open(struct usage_meters *meters, struct followed_process *process);

/* Reads each again. Call it at every step. */
void usage_step(const struct usage_meters *meters);

/* Adds a process to the totals, with what was last read of it. */
void usage_close(struct usage_meters *meters, const struct followed_process *process);

/* Reads and closes all that still run. */
void usage_finish(struct usage_meters *meters);
