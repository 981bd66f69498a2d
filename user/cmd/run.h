/* One run of the recorder over a TARGET: it starts a COMMAND, minds signals and knows when to end.
 */
#pragma once

#include "cmd/sampling.h"
#include "proc/spawn.h"

/* It must not move. run_deinit() is harmless on one that is all zeroes. */
struct run {
    const struct sampling *sampling;
    struct profile profile;
    struct recorder *recorder;
    struct spawn child;
    bool child_runs;
    int child_status;
    uint64_t deadline_ns;
    sigset_t waking_mask;
    struct recorder_status status; /* after the latest step */
};

void run_init(struct run *run, const struct sampling *sampling);

/* Attaches, or starts the command. With a `duration_ns` of zero it lasts as long as the target. */
bool run_start(struct run *run, uint64_t duration_ns, struct error *err);

/* Records until the monotonic clock reads `until_ns`. False once the run is over. */
bool run_until(struct run *run, uint64_t until_ns);

/* Stops sampling and completes `profile`. A command runs on. */
void run_finish(struct run *run);

/* Waits for the command, if there is one, and gives the status with which rbpf should exit. */
int run_exit_status(struct run *run, bool succeeded);

void run_deinit(struct run *run);
