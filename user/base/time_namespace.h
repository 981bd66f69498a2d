/* A time namespace moves CLOCK_MONOTONIC for its processes, but not for BPF or perf events. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* By how much our CLOCK_MONOTONIC is ahead of the kernel's. False, with zero, if nothing tells. */
bool time_namespace_offset(int64_t *ns);
