/* Hardware breakpoints, as perf events. The CPU has a few, which rbpf shares with debuggers. */
#pragma once

#include "sampler/sampler.h"

/* As `struct sampler_allocation_ops` describes them. */
bool breakpoints_probe(uint64_t *trap_ns, struct error *err);
int breakpoint_open(pid_t tid, struct breakpoint_place place, int program, bool follows_forks);
