/* Runs a COMMAND, holding it back until it is being followed. Under sudo, it runs as the user. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct spawn {
    pid_t pid;
    int channel; /* a byte down it lets the child exec, and an error comes back if that fails */
    const char *program;
};

/* Forks. Call it early: the child keeps the signal mask, limits and priority of this moment. */
bool spawn_prepare(struct spawn *spawn, char *const *argv, struct error *err);

/*
 * The same, in a session of its own, which the terminal's keys do not reach. Where the kernel
 * groups tasks by session, all that the child starts then get the share of a CPU that one task
 * would.
 */
bool spawn_prepare_in_session(struct spawn *spawn, char *const *argv, struct error *err);

/* Lets the child exec. If it could not, it has been reaped and `err->code` says why. */
bool spawn_release(struct spawn *spawn, struct error *err);

/* Ends and reaps a child that was never released. */
void spawn_abandon(struct spawn *spawn);

/* Passes a signal on to a child that has not been reaped. It says so if it may not. */
void spawn_signal(const struct spawn *spawn, int number);

/* Whether the child has ended, and if so its status as a shell gives it: 128+N for a signal. */
bool spawn_reap(struct spawn *spawn, bool block, int *status);
