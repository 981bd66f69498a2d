/*
 * Which runs `check` starts when and where. A *round* is one pair of runs in turns; or with
 * --together, one pair on each of several CPUs, all at once.
 */
#pragma once

#include "gate/runner.h"

#define DEFAULT_MAX_CPUS 4
#define MAX_CPUS 64

struct round_options {
    const char *commands[SIDE_COUNT]; /* the base may be NULL, unless `together` */
    bool together;
    uint64_t max_cpus;        /* zero for the default */
    struct sampling sampling; /* with no target */
};

/* It must not move. */
struct rounds {
    const struct round_options *options;
    struct runner runner;
    uint64_t deadline_ns;
    size_t cpus[MAX_CPUS];
    size_t cpu_count; /* one for runs in turns */
    size_t done;      /* the warm-up too */
};

/* Its runs, in the order in which they began. */
struct round {
    struct command_run runs[MAX_CPUS * SIDE_COUNT];
    size_t count;
};

/* Call rounds_deinit() after a failure too. */
bool rounds_start(struct rounds *rounds, const struct round_options *options, uint64_t deadline_ns,
                  struct error *err);
void rounds_deinit(struct rounds *rounds);

/* Runs each command once, for the caches. */
enum run_result rounds_warm_up(struct rounds *rounds, struct error *err);

/* Runs at most `pairs`, and at least one. Call round_deinit() whatever the result. */
enum run_result rounds_run(struct rounds *rounds, size_t pairs, struct round *round,
                           struct error *err);

/*
 * Runs one pair that is not timed, with objects sampled in that detail. It is of no use unless it
 * returns true, and there can then be no further run. Not with the poll sampler.
 */
bool rounds_run_in_detail(struct rounds *rounds, enum allocation_detail detail,
                          struct round *round);

void round_deinit(struct round *round);
