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
};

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

/* NULL when the sample has none. A value that has to be put into words is kept in `room`. */
const char *key_value(const struct key *key, const struct profile *profile, uint32_t context,
                      enum thread_state state, struct formatted *room);

/* Conditions on one key are alternatives, unless negated. Those on different keys must all hold. */
bool conditions_hold(const struct condition *conditions, size_t count,
                     const struct profile *profile, uint32_t context, enum thread_state state);

/* The thread's name, or else "main" or "thread NUMBER". NULL if nothing is known of it. */
const char *thread_title(const struct profile *profile, const struct context *context,
                         struct formatted *room);
