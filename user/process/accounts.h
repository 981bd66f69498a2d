/*
 * What each Ruby used, counted and not sampled, and which of several commands started it.
 *
 * Where two processes take turns on a CPU, the ticks that each gets are a percent off its CPU time.
 * Under --when, the same goes for the objects that samples of allocations stand for.
 */
#pragma once

#include "process/table.h"

/* Under --when, of the part that it selects. */
struct account {
    pid_t root; /* that of its process */
    bool is_ruby;
    bool is_excluded; /* at its latest tick */
    uint64_t cpu_ns;  /* zero unless the sampler sends time slices */
    uint64_t ticks;   /* at the rate that was asked for */
    uint64_t objects; /* zero without --when */

    uint64_t allocated;        /* Ruby's count, at the latest reading */
    uint64_t allocated_before; /* and at the latest tick that has been taken */
    struct map slice_ends;     /* by tid */
};

/* All zeroes is a new one. */
struct accounts {
    bool has_filter; /* --when */
    struct map by_serial;
    struct map ticks; /* by tid: those of its open time slice */
};

void accounts_deinit(struct accounts *accounts);

/* `parent` is the Ruby that forked it, or NULL. */
void accounts_add_ruby(struct accounts *accounts, const struct followed_process *process,
                       const struct followed_process *parent);

void accounts_take_slice(struct accounts *accounts, const struct slice_record *slice);
void accounts_take_allocated(struct accounts *accounts, const struct allocated_record *record);
void accounts_take_tick(struct accounts *accounts, const struct sample_record *record);

/* Zeroes the amounts, and forgets the processes that `table` has forgotten. */
void accounts_restart(struct accounts *accounts, const struct process_table *table);

/* The amounts of all Rubies below `root`. */
struct account accounts_sum(const struct accounts *accounts, pid_t root);

/* The root of a profile's process, or zero. */
pid_t accounts_root_of(const struct accounts *accounts, const struct process *process);

/*
 * Scales the weights of a profile, which has the samples of the Rubies below `root`, so that its
 * totals are theirs.
 */
void accounts_correct(const struct accounts *accounts, pid_t root, struct profile *profile);
