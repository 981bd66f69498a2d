/* What a session is asked to sample, and how: the TARGET and SAMPLING options. */
#pragma once

#include "proc/proc.h"
#include "recorder/recorder.h"

/* Begin it with SAMPLING_DEFAULTS. */
struct sampling {
    pid_list pids;
    bool all;
    const char *cgroup;
    char **command;         /* NULL, or the rest of argv */
    bool command_is_helper; /* it is rbpf's own, so only requests to end are passed on to it */
    uint64_t duration_ns;   /* zero for as long as the target lasts */
    struct recorder_options recorder;
};

#define SAMPLING_DEFAULTS                                                          \
    {                                                                              \
        .recorder = {.follow_children = true, .native = true, .max_overhead = 25 } \
    }

/* Takes what follows the options as the COMMAND, and checks that the whole makes sense. */
bool sampling_complete(struct sampling *sampling, char **operands, struct error *err);

/* Fails if a pid names no process. It is worth knowing before anything slow or privileged. */
bool sampling_pids_exist(const struct sampling *sampling, struct error *err);

void sampling_deinit(struct sampling *sampling);
