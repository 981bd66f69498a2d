/* Clocks, in nanoseconds. */
#pragma once

#include "base/system.h"

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL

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
