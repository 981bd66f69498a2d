/* What the commands that read profiles share: their operands, and the flags that select samples. */
#pragma once

#include "analysis/tally.h"
#include "cmd/command.h"

enum reading_option {
    OPTION_WHERE = 256,
    OPTION_FOCUS,
    OPTION_IGNORE,
    OPTION_SINCE,
    OPTION_UNTIL,
    OPTION_SORT,
    READING_OPTIONS_END,
};

/* Rows for a command's table of options, and lines for its help. */
// clang-format off
#define READING_OPTIONS                                 \
    {"where", required_argument, NULL, OPTION_WHERE},   \
    {"focus", required_argument, NULL, OPTION_FOCUS},   \
    {"ignore", required_argument, NULL, OPTION_IGNORE}, \
    {"since", required_argument, NULL, OPTION_SINCE},   \
    {"until", required_argument, NULL, OPTION_UNTIL},   \
    {"sort", required_argument, NULL, OPTION_SORT},     \
    {"limit", required_argument, NULL, 'n'},            \
    {"help", no_argument, NULL, 'h'}
// clang-format on

#define READING_HELP                                                                            \
    "Which samples:\n"                                                                          \
    "      --where KEY=VALUE  by pid, thread, state, container or label.KEY; also KEY!=VALUE\n" \
    "      --focus PATTERN    only stacks with a frame that matches\n"                          \
    "      --ignore PATTERN   only stacks with no frame that matches\n"                         \
    "      --since TIME       14:00, '2025-03-01 14:00', or 10m for ten minutes ago\n"          \
    "      --until TIME       the same\n"                                                       \
    "A PATTERN is part of a name or a path, or a regular expression.\n"

/* All zeroes is one with no flags yet. */
struct reading {
    struct selection selection;
    const char *since;
    const char *until;
    enum tally_order order;
    size_t limit; /* 0 for the default */
};

void reading_deinit(struct reading *reading);

/* Takes any of READING_OPTIONS but --help, and then their end. Failures are of usage. */
bool reading_option(struct reading *reading, int option, char *value, struct error *err);
bool reading_finish(struct reading *reading, struct error *err);

/* Loads the files and folders, or DEFAULT_PROFILE if there are none. */
bool reading_load(const struct reading *reading, int count, char **paths, struct profile *profile,
                  struct error *err);
