/*
 * A process that keeps one CPU and its caches busy on request. Code that shares a CPU takes about a
 * tenth longer, as it finds the caches cold at each turn. So a filler takes the place of a run that
 * has ended, or the other's extra work would look cheaper than the rest.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct filler {
    pid_t pid;
    bool is_on;
};

/* It is off at first. Call it early: it keeps the priority of this moment. */
bool filler_start(struct filler *filler, size_t cpu, struct error *err);
void filler_switch(struct filler *filler, bool on);
void filler_end(struct filler *filler);
