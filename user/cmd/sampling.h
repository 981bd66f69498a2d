/* The TARGET and SAMPLING options, which the commands that sample have in common. */
#pragma once

#include "cmd/command.h"
#include "session/sampling.h"

#define MAX_RATE 25000

/* Groups for a command's table. Their settings are a `struct sampling`. */
extern const struct option_row target_options[]; /* --pid, --all, --cgroup, --no-children, --btf */
extern const struct option_row
    sampling_options[]; /* --mode, --rate, --label, --when, --no-native */
extern const struct option_row btf_option[];

/* Takes the value of --pid, for a command with its own row for that. */
bool sampling_take_pids(void *settings, char *value, struct error *err);

/* What follows, to sampling_take_option(), is for the commands that still use next_option(). */
enum {
    OPTION_NO_NATIVE = 256,
    OPTION_BTF,
    OPTION_LABEL,
    OPTION_WHEN,
    SAMPLING_OPTIONS_END,
};

// clang-format off
#define SAMPLING_FLAGS \
    {"mode", required_argument, NULL, 'm'}, \
    {"rate", required_argument, NULL, 'r'}, \
    {"label", required_argument, NULL, OPTION_LABEL}, \
    {"when", required_argument, NULL, OPTION_WHEN}, \
    {"no-native", no_argument, NULL, OPTION_NO_NATIVE}

#define SAMPLING_HELP \
    "  -m, --mode cpu|wall     count time on a CPU (default), or waiting as well\n" \
    "  -r, --rate HZ           samples a second (99, or 999 for a COMMAND)\n" \
    "      --label KEY         tag samples with Thread.current[:KEY] or Fiber[:KEY]\n" \
    "      --when KEY          record a thread only while it has that key set\n" \
    "      --no-native         record Ruby frames only\n"
// clang-format on

/* Takes one of the options above. */
bool sampling_take_option(struct sampling *sampling, int option, char *value, struct error *err);
