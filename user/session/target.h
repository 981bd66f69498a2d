/* The TARGET of a session: it starts a COMMAND or attaches, and knows what a signal means. */
#pragma once

#include "proc/spawn.h"
#include "session/sampling.h"

struct target_state {
    const struct sampling *sampling;
    sigset_t sleeping_mask;
    struct spawn command;
    bool command_runs;
    bool could_not_run;
    int command_status;
};

/* Forks the COMMAND, if there is one, and catches signals. Call it before creating the recorder. */
bool target_prepare(struct target_state *target, struct error *err);

/* One of these must follow. The first attaches, or lets the COMMAND run. */
bool target_follow(struct target_state *target, struct recorder *recorder, struct error *err);
void target_abandon(struct target_state *target);

/* Adds to the error of a start that failed, if the COMMAND looks like a pid. */
void target_advise(const struct target_state *target, struct error *err);

/* Acts on the signals that have come. Returns whether they, or the COMMAND's end, end recording. */
bool target_take_signals(struct target_state *target);

/* Waits for the COMMAND, if there is one, and gives the status with which rbpf should exit. */
int target_exit_status(struct target_state *target, bool succeeded);
