/* --waits: the waits of a view, by line, by state and by what was awaited. */
#pragma once

#include "analysis/own_lines.h"

/* A thread that had the GVL or the lock, and its endpoint, job or test. Either may be NULL. */
struct holder {
    const char *thread;
    const char *work;
    uint64_t total_ns;
};

struct wait_length {
    uint64_t ns;
    uint64_t count;
};

struct wait_group {
    const struct site *line; /* the application's innermost, or else anyone's, or NULL */
    enum thread_state state;
    bool is_idle;
    const char *query; /* any of these four may be NULL */
    const char *peer;
    const char *child;
    char *by_value; /* its value for the key of --by */

    uint64_t count;
    uint64_t total_ns;
    uint64_t median_ns;
    uint64_t longest_ns;             /* of those that were taken */
    bool is_estimate;                /* not every wait was taken */
    VEC(struct holder) holders;      /* longest first */
    VEC(struct wait_length) lengths; /* shortest first */
};

typedef VEC(struct wait_group) wait_groups;

/* Longest total first. `lines` must be of view_whole(). */
wait_groups wait_groups_of(struct own_lines *lines);
void wait_groups_deinit(wait_groups *groups);

struct holder_share {
    const char *name; /* NULL if none is known */
    uint64_t total_ns;
};

/* The thread that held it the longest; or the endpoint, job or test, on whichever threads. */
struct holder_share main_holder(const struct wait_group *group, bool by_work);
