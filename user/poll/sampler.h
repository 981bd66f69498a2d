/*
 * The sampler that needs neither BPF nor perf events, only the right to read its targets. The
 * loader wakes at each tick, and reads their threads with the same walkers while they run on.
 */
#pragma once

#include "process/table.h"

/* It reads the Rubies of `processes`, whose sampler it must become. */
struct sampler *poll_sampler_create(struct process_table *processes);
