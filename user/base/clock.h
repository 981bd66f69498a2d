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

/* A time to wait that ends no later than `due_ns` on that clock. */
static inline uint64_t shorten_timeout(uint64_t timeout_ns, uint64_t due_ns)
{
    uint64_t now = monotonic_ns(), left = due_ns > now ? due_ns - now : 0;
    return left < timeout_ns ? left : timeout_ns;
}
