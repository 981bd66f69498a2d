/* Self and total time: by method, line, file or gem, and between callers and callees. */
#pragma once

#include "analysis/gems.h"
#include "analysis/view.h"

struct tally_entry {
    const struct site *site; /* the first of its bucket */
    uint64_t self;           /* in it, or in what it called that has no bucket of its own */
    uint64_t total;          /* anywhere on the stack, counted once however it recurs */
    uint64_t native;         /* the part of `self` that is in native code */
    uint64_t jit;            /* the part of `self` that is in JIT code */
    uint64_t self_by_state[STATE_COUNT];
};

typedef VEC(struct tally_entry) tally;

enum tally_order {
    BY_SELF,
    BY_TOTAL
};

static inline void tally_deinit(tally *entries)
{
    vec_deinit(entries);
}

/* An entry for each bucket that has time, in no order. */
tally tally_buckets(const struct view *view, const struct buckets *buckets);

/* Makes many such tallies, each at the cost of its own rows alone. */
struct tallier {
    const struct view *view;
    const struct buckets *buckets;
    tally entries;         /* by bucket; all zero between runs */
    uint64_t *counted_for; /* by bucket: the last of `stacks` that it was on */
    uint64_t stacks;
    enum gem_role *gem_roles; /* NULL unless it charges the gems responsible */
};

void tallier_init(struct tallier *tallier, const struct view *view, const struct buckets *buckets);
void tallier_deinit(struct tallier *tallier);

/* Over the rows of `group`, or over all if that is NULL. */
tally tallier_run(struct tallier *tallier, const struct group *group);

/* Drops the entries that have no time, and puts the largest first. */
void tally_rank(tally *entries, enum tally_order order);

/*
 * The time, as `total`, that the bucket `subject` spent called by each other one, or calling it.
 * Bucket 0 stands for no caller, or for the subject's self time. A sample counts once for each
 * neighbour of any call of the subject, so the list of one that recurs can exceed its total.
 */
tally tally_callers(const struct view *view, const struct buckets *buckets, uint32_t subject);
tally tally_callees(const struct view *view, const struct buckets *buckets, uint32_t subject);

/* Native time: a function that was running, and the Ruby method that was the last to call out. */
struct native_entry {
    const struct site *function;
    const struct site *method; /* the one behind most of the time */
    uint64_t self;
    uint64_t from_method;
};

typedef VEC(struct native_entry) native_tally;

/* Largest first. */
native_tally tally_native(const struct view *view);
