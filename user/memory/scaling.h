/*
 * Holds a process's sampled allocations for a second or more, then scales them to what Ruby itself
 * counted in that time, pool by pool, and adds them to the profile. So the totals are exact.
 */
#pragma once

#include "memory/allocation.h"
#include "process/table.h"

/* What one of Ruby's counts has grown by, and the samples of that. */
struct stratum {
    uint64_t added; /* the count up to which its objects are in the profile */
    uint64_t since_ns;
    bool may_count_moves;
    allocation_list held;
};

/* Begin it with the first three members, and zeroes. */
struct scaling {
    struct followed_process *process;
    struct sample_sink *sink;
    bool omits_unattributed; /* --when may exclude those objects */
    bool has_begun;
    struct allocated counted;
    struct stratum strata[GC_POOLS];
};

void scaling_deinit(struct scaling *scaling);

/* The first counts are where the profile begins. Later ones may come out of order. */
void scaling_take_counts(struct scaling *scaling, const struct allocated *counts);

/*
 * Ruby 2.7, and 3.4 on, count an object that compaction moves as allocated. So until they next
 * begin anew, the strata give their samples no more than the estimates, and leave the rest
 * unattributed.
 */
void scaling_expect_moves(struct scaling *scaling);

/* It takes over an allocation that has its estimate. */
void scaling_hold(struct scaling *scaling, struct allocation *allocation);

enum scaling_urge {
    SCALE_IF_RIPE,
    SCALE_SAMPLES, /* the profile's ids are about to go */
    SCALE_ALL,     /* also the objects of pools without samples */
};

/* Whether SCALE_IF_RIPE would add anything. */
bool scaling_is_ripe(const struct scaling *scaling);

/* Call it between windows. Returns how many samples it has added. */
uint64_t scaling_step(struct scaling *scaling, enum scaling_urge urge);

/* Adds all that has been counted so far under MARKER_ATTACHING. */
void scaling_skip_to_now(struct scaling *scaling);
