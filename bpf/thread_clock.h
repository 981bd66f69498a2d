/* Which ticks of a thread's own timer are samples. See user/sampler/thread_timers.h. */
#pragma once

#include "steal_account.h"

/* Of one thread. */
struct thread_clock {
    __u32 tid;
    __u32 switches; /* the kernel's count, at its last tick of any timer */
    __u64 timer;    /* the period of its own, at the last tick of that */
    __u64 runtime;  /* the kernel's total, then */
    __s64 ahead;    /* by how much the ticks since the first are ahead of that */
    __u64 unsampled;
};

/*
 * The first tick of a timer is a sample, and then one in each `period`. The timer runs on in steal
 * time, which `runtime` leaves out; but that may be behind by a tick of the scheduler.
 */
WALK_INLINE bool thread_clock_tick(struct thread_clock *clock, __u64 timer, __u64 period,
                                   __u64 runtime)
{
    __s64 ahead = clock->ahead + (__s64)(timer - (runtime - clock->runtime));
    clock->runtime = runtime;
    if (clock->timer != timer) {
        clock->timer = timer;
        clock->ahead = 0;
        clock->unsampled = 0;
        return true;
    }
    bool was_stolen = ahead >= (__s64)(timer + SCHEDULER_TICK_NS);
    ahead -= was_stolen ? (__s64)timer : 0;
    clock->ahead = ahead > -SCHEDULER_TICK_NS ? ahead : -SCHEDULER_TICK_NS;
    clock->unsampled += was_stolen ? 0 : timer;
    if (clock->unsampled < period)
        return false;
    clock->unsampled %= period;
    return true;
}
