/*
 * Finds every Ruby on the host, or in a cgroup. Other processes are not followed and cost next to
 * nothing: their mapping events are checked against the files known to hold no Ruby.
 */
#pragma once

#include "process/examine.h"

struct discovery;

/* Follows the Rubies that run now. `cgroup` is NULL for the whole host. */
struct discovery *discovery_create(struct examiner *examiner, const char *cgroup,
                                   struct error *err);
void discovery_destroy(struct discovery *discovery);

/* A NULL `mapping` means that events were lost. A `parent` outside our PID namespace is zero. */
void discovery_take_mapping(struct discovery *discovery, pid_t pid, const struct mapping *mapping);
void discovery_take_fork(struct discovery *discovery, pid_t parent, pid_t child);

/* Takes a RECORD_ANY_EXEC or a RECORD_MOVE. */
void discovery_take_record(struct discovery *discovery, const struct record_header *record);

/* Follows the Rubies that this step's events have revealed. Call it before examiner_step(). */
void discovery_step(struct discovery *discovery);

/* How long the next step may sleep, if it was going to for `timeout_ns`. */
uint64_t discovery_timeout(const struct discovery *discovery, uint64_t timeout_ns);

/* Notes in a profile that has just begun what is still being left out. */
void discovery_repeat_notes(const struct discovery *discovery);
