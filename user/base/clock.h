/* Clocks, in nanoseconds. */
#pragma once

#include "base/nanoseconds.h"
#include "base/system.h"

/* Zero if the clock cannot be read. */
static inline uint64_t clock_ns(clockid_t clock)
{
    return current_system->clock_ns(clock);
}

/*
 * The clock of bpf_ktime_get_ns() and of perf events. In a time namespace it is not the clock of
 * our system calls, so give them a time to wait, never a deadline.
 */
static inline uint64_t monotonic_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}
