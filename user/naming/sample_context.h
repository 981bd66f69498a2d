/* Makes a sample's labels, its work and its run of the values that follow its record. */
#pragma once

#include "naming/labels.h"
#include "naming/ruby_stacks.h"
#include "naming/runs.h"

/* The ids are the profile's. */
struct sample_context {
    uint32_t labels;
    uint32_t work;
    uint32_t run;
    bool is_incomplete; /* some value could not be read, and is absent */
};

struct context_namer {
    struct ruby_stacks *stacks;
    struct labeller labeller;
    struct run_table runs;
    struct map texts; /* by a finding's hash: its `enum work_outcome`, above its string */
    uint32_t keys[WORK_KEY_COUNT]; /* strings, or zero until they are needed */
};

/* Both must outlive it. It adds to the profile of `stacks`. */
void context_namer_init(struct context_namer *namer, const struct rule_set *set,
                        struct ruby_stacks *stacks);
void context_namer_deinit(struct context_namer *namer);

/* Forgets the profile's ids. Runs that are under way keep their identities. */
void context_namer_forget(struct context_namer *namer);

/* Call it once for each sample, in about the order in which they were taken. */
struct sample_context context_namer_name(struct context_namer *namer,
                                         const struct sample_record *record, const void *values,
                                         struct fork_origin origin);
