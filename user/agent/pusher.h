/*
 * The process that talks to the store. Being apart, it cannot stall sampling however slow the store
 * is, and it reads the network without the capabilities that sampling takes.
 */
#pragma once

#include <sys/types.h>

#include "agent/archive.h"
#include "agent/destination.h"
#include "agent/push_status.h"

/* All zeroes is one that does not run, on which all but pusher_start() do nothing. */
struct pusher {
    pid_t pid;
    int socket;
    uint64_t last;              /* the id that it may push up to */
    struct push_status *status; /* in shared memory, which the process keeps up to date */
};

/* Call it before sampling starts. It begins with the intervals that an earlier agent left. */
bool pusher_start(struct pusher *pusher, const struct archive *archive,
                  const struct destination *destination, struct error *err);

/* Says that this interval and all before it are complete. Fails only if the process has died. */
bool pusher_announce(struct pusher *pusher, uint64_t id, struct error *err);

/* Says that an interval is being written, which matters if the clock has been set back. */
bool pusher_hold_back(struct pusher *pusher, uint64_t id, struct error *err);

/* Allows a few seconds for a last push, then ends the process. What is left stays on disk. */
void pusher_stop(struct pusher *pusher);
