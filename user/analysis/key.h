/* The KEY of --where and --by: something that each sample has a value for. */
#pragma once

#include "base/error.h"
#include "base/units.h"
#include "profile/profile.h"

enum key_kind {
    KEY_NONE,
    KEY_PID,
    KEY_THREAD,
    KEY_STATE,
    KEY_CONTAINER,
    KEY_LABEL,
    KEY_WORK, /* its name is that of an `enum work_key` */
    KEY_RUN,  /* only in conditions */
};

#define KEY_LABEL_PREFIX "label."

/* For help and errors. */
#define KEY_NAMES \
    "endpoint, job, test, query, require, class, pid, thread, state, container or label.KEY"

struct key {
    enum key_kind kind;
    const char *name; /* as it was typed */
};

struct condition {
    struct key key;
    const char *value;
    bool negated;
};

/* Each keeps pointers into `text`. The second, for KEY=VALUE or KEY!=VALUE, also cuts it in two. */
bool key_parse(const char *text, struct key *key, struct error *err);
bool condition_parse(char *text, struct condition *condition, struct error *err);

/* Each gives WORK_KEY_COUNT for any other key. */
enum work_key work_key_by_name(const char *name);
enum work_key key_work(const struct key *key);

/* NULL when the sample has none. A value that has to be put into words is kept in `room`. */
const char *key_value(const struct key *key, const struct profile *profile, uint32_t context,
                      enum thread_state state, struct formatted *room);

/*
 * Conditions on one key are alternatives, unless negated. Those on different keys must all hold.
 * The first function judges all but those on `run`, the second only those, and the third only those
 * on `pid` and `container`.
 */
bool conditions_hold(const struct condition *conditions, size_t count,
                     const struct profile *profile, uint32_t context, enum thread_state state);
bool conditions_hold_for_run(const struct condition *conditions, size_t count,
                             const struct profile *profile, uint32_t run);

bool conditions_hold_for_process(const struct condition *conditions, size_t count,
                                 const struct profile *profile, uint32_t process);

/* What `--where run=` takes. */
struct formatted run_id(const struct run *run);

/* The thread's name, or else "main" or "thread NUMBER". NULL if nothing is known of it. */
const char *thread_title(const struct profile *profile, const struct context *context,
                         struct formatted *room);
