/*
 * The clocks and /proc, through which the loader learns all that the sampler does not tell it. A
 * target's memory and files are opened under /proc too. A replay puts its own in their place.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>
#include <time.h>

struct system {
    const char *proc; /* the folder that has a folder for each pid */

    /* Each is zero if the clock cannot be read. */
    uint64_t (*clock_ns)(clockid_t clock);
    uint64_t (*process_cpu_ns)(pid_t pid);

    void (*sleep)(uint64_t ns);
};

/* The real one, unless a replay has set another. Set it before any thread starts. */
extern const struct system *current_system;
