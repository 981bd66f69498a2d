/* A small shell that runs the base's or the head's command on request, and keeps its output. */
#pragma once

#include "gate/series.h"
#include "session/session.h"

#define SHELL_ARGUMENTS 7

struct shell {
    pid_t pid;
    int channel; /* a request goes down it, and an exit status comes back */
    int log;     /* the stdout and stderr of the latest run */
    bool is_busy;
};

/* Fills in its command line. A command may be NULL. */
void shell_arguments(char *argv[SHELL_ARGUMENTS], const char *const commands[SIDE_COUNT]);

/*
 * Calls `start`, which must fork that command line; the caller then sets `pid`. Call shell_close()
 * after a failure too.
 */
bool shell_open(struct shell *shell, bool (*start)(void *context, struct error *err), void *context,
                struct error *err);

/* The command gets `slot` as RBPF_SLOT. */
bool shell_request(struct shell *shell, enum side side, size_t slot, struct error *err);

/* Whether the command has ended, and if so its status. Call it often. */
bool shell_poll(struct shell *shell, long *status);

/* Prints the end of the latest run's output. */
void shell_show_log(const struct shell *shell);

/* Ends a run that is under way. The shell then exits, for its parent to reap. */
void shell_close(struct shell *shell);
