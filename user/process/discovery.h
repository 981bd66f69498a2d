/*
 * Finds every Ruby on the host, or in a cgroup. Other processes, the strangers, are not followed
 * and cost next to nothing: the kernel's news of the code that they map is checked against the
 * files known to hold no Ruby.
 */
#pragma once

#include "base/map.h"
#include "proc/cgroup.h"
#include "proc/maps.h"
#include "proc/proc.h"
#include "records.h"

struct recorder;

struct fork_pair {
    pid_t parent; /* zero if it is outside our PID namespace */
    pid_t child;
};

/* All zeroes is that of a recorder which follows only the processes that it was given. */
struct host {
    bool watched;
    struct cgroup cgroup;
    struct map harmless; /* the mappings known to be of no Ruby */

    /* The news of this step. */
    struct map suspects; /* by pid: the strangers that may be Ruby */
    VEC(struct fork_pair) forks;
    pid_list moved;
    bool stirred;

    bool lost_events;
    bool dropped; /* the last step let go of a process that left the cgroup */
    bool told_full;
    bool told_unreadable;
    uint64_t stirred_ns;
    uint64_t scanned_ns;
};

void host_deinit(struct host *host);

/* A NULL `mapping` means that news was lost. */
void host_take_mapping(struct recorder *recorder, pid_t pid, const struct mapping *mapping);
void host_take_fork(void *recorder, pid_t parent, pid_t child);
void host_take_record(struct recorder *recorder, const struct record_header *record);

/* Follows the Rubies that this step's news has revealed. */
void host_review(struct recorder *recorder);

/* How long the next step may sleep, if it was going to for `timeout_ns`. */
uint64_t host_timeout(const struct recorder *recorder, uint64_t timeout_ns);
