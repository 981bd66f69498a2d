/*
 * Runs shell commands over and over in one session, and gives a profile of each run.
 *
 * The session's COMMAND is a small shell that starts them on request. So the BPF programs load
 * only once, and every run has the priority, limits and signals that rbpf was started with.
 */
#pragma once

#include "gate/series.h"
#include "session/session.h"

/* It must not move. */
struct runner {
    struct sampling sampling;
    const char *commands[SIDE_COUNT];
    char *argv[7];
    struct session *session;
    int channel; /* a side's name goes down it, and an exit status comes back */
    int log;     /* the stdout and stderr of the latest run */
    bool is_busy;
};

enum run_result {
    RUN_DONE,
    RUN_OUT_OF_TIME,
    RUN_FAILED,
};

/* `sampling` has no target. A command may be NULL. Call runner_deinit() after a failure too. */
bool runner_start(struct runner *runner, const struct sampling *sampling,
                  const char *const commands[SIDE_COUNT], struct error *err);

/*
 * Runs a side's command, until the monotonic clock reads `deadline_ns` at the latest. With
 * RUN_DONE, the caller frees `profile`; with the others, there can be no further run. If the
 * command fails, the end of its output is printed.
 */
enum run_result runner_run(struct runner *runner, enum side side, uint64_t deadline_ns,
                           struct profile *profile, struct error *err);

/* Ends a run that is under way. Harmless when repeated, and on one that is all zeroes. */
void runner_deinit(struct runner *runner);
