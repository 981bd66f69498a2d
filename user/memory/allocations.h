/* Samples the allocations of every Ruby that is followed, and follows what survives. */
#pragma once

#include "memory/detail.h"
#include "naming/namer.h"

struct allocations;

struct allocation_options {
    uint32_t rate;        /* for each second of CPU time */
    bool has_filter;      /* --when */
    bool may_lack_stacks; /* without hardware breakpoints, objects are only counted */
};

/* Fails if this machine has no hardware breakpoints, and it needs them. */
struct allocations *allocations_create(struct process_table *processes, struct namer *namer,
                                       struct sample_sink *sink, struct allocation_options options,
                                       struct error *err);
void allocations_destroy(struct allocations *allocations);

/* For the Rubies that begin from now on. False if it can only count their objects. */
bool allocations_set_detail(struct allocations *allocations, enum allocation_detail detail);

/* Halves the rate so many times, as that of the timers has been. */
void allocations_lower_rate(struct allocations *allocations, uint32_t halvings);

/* `parent` is the Ruby that forked it, or NULL. */
void allocations_add_process(struct allocations *allocations, struct followed_process *process,
                             const struct followed_process *parent);
void allocations_end_process(struct allocations *allocations, struct followed_process *process);

/* Fails if it has processes, and can sample none. The user has been told why. */
bool allocations_check(const struct allocations *allocations, struct error *err);

/* Takes RECORD_REFILL, RECORD_OBJECT and RECORD_ALLOCATED. */
void allocations_take_record(struct allocations *allocations, const struct record_header *record);

/*
 * The three parts of a step. The first opens the windows that are due and shortens the wait, the
 * second closes them, and the third follows the drain.
 */
uint64_t allocations_before_wait(struct allocations *allocations, uint64_t timeout_ns);
void allocations_after_wait(struct allocations *allocations);
void allocations_step(struct allocations *allocations);

/* Straight after a drain: adds every sample that it holds, and lets go of the profile's ids. */
void allocations_release_tables(struct allocations *allocations);

/* Likewise, where a profile ends: completes its totals, and adds what is retained. */
void allocations_end_profile(struct allocations *allocations);

/* Before the last drain. */
void allocations_stop(struct allocations *allocations);

/* How many samples it has added or lost, in all profiles. */
uint64_t allocations_taken(const struct allocations *allocations);
