/* Counts what the Ruby processes use while they are followed, for `rbpf stat`. */
#pragma once

#include "proc/usage.h"
#include "ruby/gc_counts.h"

struct recorder;
struct followed_process;

struct usage {
    struct proc_usage kernel; /* `peak_bytes` is the largest process's, over its whole life */
    struct gc_counts gc;
    bool lacks_gc;        /* some process's collector could not be read */
    bool lacks_allocated; /* or its count of objects */
    uint64_t processes;
    uint64_t threads;
    uint64_t bpf_ns; /* the run time of our programs; zero if the kernel would not count it */
};

/* All of these do nothing unless the recorder has been given a `usage` to fill. */
void usage_step(struct recorder *recorder);

/* Adds a process to the totals, with what was last read of it. */
void usage_close(struct recorder *recorder, struct followed_process *followed);

/* Reads and closes all that still run, and completes the totals. */
void usage_finish(struct recorder *recorder);

/* What is kept for each process. */
struct usage_meter;
void usage_meter_destroy(struct usage_meter *meter);
