/* What a profile holds about memory: the metrics of allocations, and the readings over time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The names of these metrics, and the numbers of the enums below, are part of the file format. */
enum memory_metric {
    MEMORY_OBJECTS,
    MEMORY_BYTES, /* of those objects' slots; or in MODE_FAULTS, of the pages first touched */
    MEMORY_RETAINED_OBJECTS,
    MEMORY_RETAINED_BYTES,
    MEMORY_METRIC_COUNT,
};

/* One process at one moment. Zero is "unknown" for the sizes, and without `live_objects` for all.
 */
struct memory_reading {
    uint64_t start_ns; /* since the profile's start */
    uint64_t rss_bytes;
    uint64_t live_objects;
    uint64_t gc_runs; /* GC.count */
    uint32_t process;
};

/* As GC.latest_gc_info has them in `gc_by`. */
enum gc_cause {
    GC_CAUSE_UNKNOWN, /* another run followed before rbpf looked */
    GC_CAUSE_NEWOBJ,
    GC_CAUSE_MALLOC,
    GC_CAUSE_METHOD,
    GC_CAUSE_CAPI,
    GC_CAUSE_STRESS,
    GC_CAUSE_COUNT,
};

/* And in `major_by`. */
enum gc_major_cause {
    GC_MAJOR_UNKNOWN,
    GC_MAJOR_NOFREE,
    GC_MAJOR_OLDGEN,
    GC_MAJOR_SHADY,
    GC_MAJOR_FORCE,
    GC_MAJOR_OLDMALLOC,
    GC_MINOR,
    GC_MAJOR_CAUSE_COUNT,
};

/* The GC runs of one process that had the same reasons, since its reading before. */
struct gc_batch {
    uint64_t start_ns; /* that of the reading after them */
    uint64_t runs;
    uint64_t pause_ns; /* of them all */
    uint64_t longest_ns;
    uint32_t process;
    uint8_t cause;       /* enum gc_cause */
    uint8_t major_cause; /* enum gc_major_cause */
    bool is_estimate;    /* the pauses are counted in ticks, or are the mean of several runs */
};

/* Both must have the same reasons. */
static inline void gc_batch_add(struct gc_batch *to, const struct gc_batch *more)
{
    to->runs += more->runs;
    to->pause_ns += more->pause_ns;
    to->longest_ns = more->longest_ns > to->longest_ns ? more->longest_ns : to->longest_ns;
    to->is_estimate |= more->is_estimate;
}

/* Ruby's own words. Each is NULL where it is unknown, and the second for a minor run. */
static inline const char *gc_cause_name(enum gc_cause cause)
{
    static const char *const names[GC_CAUSE_COUNT] = {NULL,     "newobj", "malloc",
                                                      "method", "capi",   "stress"};
    return names[cause];
}

static inline const char *gc_major_cause_name(enum gc_major_cause cause)
{
    static const char *const names[GC_MAJOR_CAUSE_COUNT] = {NULL,    "nofree", "oldgen",
                                                            "shady", "force",  "oldmalloc"};
    return names[cause];
}
