/* A view's time by endpoint, job, test or query, whatever its --by, and what that time was. */
#pragma once

#include "analysis/view.h"

typedef VEC(const struct row *) row_list;

/* A sample counts under the last that applies, so the shares add up. */
enum share {
    SHARE_RUBY,     /* on a CPU, with or without the GVL */
    SHARE_WAIT,     /* blocked */
    SHARE_CPU_WAIT, /* ready to run, on a machine with no CPU to spare */
    SHARE_DB,       /* under a query */
    SHARE_GVL,
    SHARE_GC,
    SHARE_COUNT,
};

enum share share_of(const struct profile *profile, uint32_t context, enum thread_state state);

static inline uint64_t shares_sum(const uint64_t *shares)
{
    uint64_t sum = 0;
    for (enum share share = 0; share < SHARE_COUNT; share++)
        sum += shares[share];
    return sum;
}

struct work_group {
    const char *value; /* NULL for the samples that have none; it is the profile's own string */
    struct amount amount;
    uint64_t shares[SHARE_COUNT];
    row_list rows; /* among them those that have only waits */
};

typedef VEC(struct work_group) work_groups;

/* Largest first, but the one with no value last. */
work_groups work_groups_of(const struct view *view, enum work_key key);
void work_groups_deinit(work_groups *groups);

/* One group, of the samples that have no endpoint, job or test; or none. */
work_groups work_outside_runs(const struct view *view);

/* Whether any of the view's rows has a value for it. */
bool work_is_present(const struct view *view, enum work_key key);

static inline const char *work_value(const struct profile *profile, uint32_t context,
                                     enum work_key key)
{
    return profile_label_value(profile, profile->contexts.items[context].work, work_key_name(key));
}
