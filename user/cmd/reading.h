/* What the commands that read profiles share: their operands, and the flags that select samples. */
#pragma once

#include "analysis/tally.h"
#include "cmd/command.h"

/* All zeroes is one with no flags yet. */
struct reading {
    struct selection selection;
    const char *since;
    const char *until;
    enum profile_mode mode; /* MODE_UNKNOWN unless one was asked for */
    enum tally_order order;
    size_t limit; /* 0 for the default */
};

void reading_deinit(struct reading *reading);

/* The flags that select samples, as a group whose settings are a `struct reading`. */
extern const struct option_row reading_options[];

/* For a command's own rows. The settings of each are a `struct reading`. */
bool reading_take_where(void *settings, char *value, struct error *err);
bool reading_take_focus(void *settings, char *value, struct error *err);
bool reading_take_ignore(void *settings, char *value, struct error *err);
bool reading_take_metric(void *settings, char *value, struct error *err);
bool reading_take_sort(void *settings, char *value, struct error *err);
bool reading_take_limit(void *settings, char *value, struct error *err);

/* Call it after the last flag. A failure is one of usage. */
bool reading_finish(struct reading *reading, struct error *err);

/* Loads the files and folders up to the NULL, or DEFAULT_PROFILE if there are none. */
bool reading_load(const struct reading *reading, char **paths, struct profile *profile,
                  struct error *err);
