/*
 * Runs shell commands over and over in one session, and gives a profile of each run.
 *
 * Small shells start them on request. So the BPF programs load only once, and every run has the
 * priority, limits and signals that rbpf was started with. The session's COMMAND is one such shell.
 * Runs that go on at the same time each take a *slot*, which has a shell of its own. Each CPU has
 * a slot for either side, and a filler.
 */
#pragma once

#include "gate/filler.h"
#include "gate/shell.h"
#include "proc/spawn.h"
#include "process/accounts.h"

struct slot {
    struct shell shell;
    struct spawn spawn;
    bool has_begun;
};

/* It must not move. */
struct runner {
    struct sampling sampling;
    const char *commands[SIDE_COUNT];
    char *argv[SHELL_ARGUMENTS];
    struct accounts accounts;
    struct session *session;
    struct shell shell; /* it runs the commands if there are no slots */
    const size_t *cpus;
    VEC(struct slot) slots;
    VEC(struct filler) fillers;
};

struct command_run {
    enum side side;
    size_t slot; /* these two count only if the runner has slots */
    size_t cpu;  /* an index of `cpus` */

    long status;
    struct profile profile;
};

enum run_result {
    RUN_DONE,
    RUN_OUT_OF_TIME,
    RUN_FAILED,
};

/*
 * `sampling` has no target. A command may be NULL. `cpus` must outlive it; without any, it has no
 * slots. Call runner_deinit() after a failure too.
 */
bool runner_start(struct runner *runner, const struct sampling *sampling,
                  const char *const commands[SIDE_COUNT], const size_t *cpus, size_t cpu_count,
                  struct error *err);

/*
 * Starts the runs in their order, and waits until all have ended, or until the monotonic clock
 * reads `deadline_ns`. With RUN_DONE, the caller frees their profiles; with the others, there can
 * be no further run.
 */
enum run_result runner_run(struct runner *runner, struct command_run *runs, size_t count,
                           uint64_t deadline_ns, struct error *err);

/* Fails if the command did, and prints the end of its output. Call it before the slot's next run.
 */
bool runner_check_status(struct runner *runner, const struct command_run *run, struct error *err);

/* The same, and also fails if the run could not be profiled. */
bool runner_check_run(struct runner *runner, const struct command_run *run, struct error *err);

/* Ends the runs that are under way. Harmless when repeated, and on one that is all zeroes. */
void runner_deinit(struct runner *runner);
