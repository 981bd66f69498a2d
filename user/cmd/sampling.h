/* The TARGET and SAMPLING options, which the commands that sample have in common. */
#pragma once

#include "cmd/command.h"
#include "proc/proc.h"
#include "recorder/recorder.h"

#define MAX_RATE 25000

/* Begin it with SAMPLING_DEFAULTS. */
struct sampling {
    pid_list pids;
    bool all;
    const char *cgroup;
    char **command; /* NULL, or the rest of argv */
    struct recorder_options recorder;
};

#define SAMPLING_DEFAULTS                                      \
    {                                                          \
        .recorder = {.follow_children = true, .native = true } \
    }

enum {
    OPTION_NO_CHILDREN = 256,
    OPTION_NO_NATIVE,
    OPTION_BTF,
    OPTION_CGROUP,
    OPTION_LABEL,
    OPTION_WHEN,
    SAMPLING_OPTIONS_END,
};

// clang-format off
#define TARGET_FLAGS \
    {"pid", required_argument, NULL, 'p'}, \
    {"all", no_argument, NULL, 'a'}, \
    {"cgroup", required_argument, NULL, OPTION_CGROUP}, \
    {"no-children", no_argument, NULL, OPTION_NO_CHILDREN}, \
    {"btf", required_argument, NULL, OPTION_BTF}

#define SAMPLING_FLAGS \
    {"mode", required_argument, NULL, 'm'}, \
    {"rate", required_argument, NULL, 'r'}, \
    {"label", required_argument, NULL, OPTION_LABEL}, \
    {"when", required_argument, NULL, OPTION_WHEN}, \
    {"no-native", no_argument, NULL, OPTION_NO_NATIVE}

#define TARGET_HELP \
    "  -p, --pid PID[,PID...]  running processes, with their descendants\n" \
    "  -a, --all               every Ruby on the host, and those that start later\n" \
    "      --cgroup PATH       every Ruby in that cgroup or below it\n" \
    "      --no-children       leave out the descendants\n" \
    "      --btf FILE          take the layout of Ruby's structs from this BTF\n"

#define SAMPLING_HELP \
    "  -m, --mode cpu|wall     count time on a CPU (default), or waiting as well\n" \
    "  -r, --rate HZ           samples a second (99, or 999 for a COMMAND)\n" \
    "      --label KEY         tag samples with Thread.current[:KEY] or Fiber[:KEY]\n" \
    "      --when KEY          record a thread only while it has that key set\n" \
    "      --no-native         record Ruby frames only\n"
// clang-format on

/* Takes one of the options above. */
bool sampling_take_option(struct sampling *sampling, int option, const char *value,
                          struct error *err);

/* Takes what follows the options as the COMMAND, and checks that the whole makes sense. */
bool sampling_complete(struct sampling *sampling, char **operands, struct error *err);

/* Fails if a pid names no process. It is worth knowing before anything slow or privileged. */
bool sampling_pids_exist(const struct sampling *sampling, struct error *err);

void sampling_deinit(struct sampling *sampling);
