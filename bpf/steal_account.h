/*
 * In a virtual machine the timer runs on while the host has taken the CPU away, but no thread's CPU
 * clock does. So that weights agree with those clocks, one tick is passed over for each period of
 * steal time, unless the timer missed that period by itself.
 */
#pragma once

#include <stdbool.h>

#include "walk/target.h"

/* The scheduler learns of steal time at its own tick, which comes at least this often. */
#define SCHEDULER_TICK_NS 10000000

/* Of one CPU. */
struct steal_account {
    __u64 stolen; /* the kernel's total, at the last tick */
    __u64 due;    /* when the next tick should come */
    __u64 owed;   /* steal time for which no tick has been passed over */
    __u64 missed; /* time for which none came lately, and that no steal time has explained yet */
    __u64 missed_at;
    __u64 foreign; /* ticks of other processes, since the last of a followed one */
};

/* Takes from both times as much as the shorter has. */
WALK_INLINE void cancel_out(__u64 *stolen, __u64 *missed)
{
    __u64 common = *stolen < *missed ? *stolen : *missed;
    *stolen -= common;
    *missed -= common;
}

/* All that a tick of some other process takes. */
WALK_INLINE void steal_account_pass(struct steal_account *account)
{
    account->foreign++;
}

/* Whether to pass over the tick that has come at `now`. `stolen` is the kernel's total. */
WALK_INLINE bool steal_account_tick(struct steal_account *account, __u64 now, __u64 period,
                                    __u64 stolen)
{
    __u64 foreign = account->foreign;
    account->foreign = 0;
    account->due += account->due ? foreign * period : 0;
    if (now < account->due || !account->due)
        account->due = now;
    __u64 missed = (now - account->due) / period * period;
    account->due += missed + period;

    /* The steal time of a stall may show only at the tick after it, which may be late too. */
    __u64 fresh = stolen - account->stolen;
    account->stolen = stolen;
    if (now - missed - account->missed_at > SCHEDULER_TICK_NS + period)
        account->missed = 0;
    cancel_out(&fresh, &account->missed);
    cancel_out(&fresh, &missed);
    /* Ticks are missed in idle time too, which must not add up to excuse later steal time. */
    if (missed) {
        account->missed = missed + (account->missed < SCHEDULER_TICK_NS ? account->missed : 0);
        account->missed_at = now;
    }

    account->owed += fresh / (foreign + 1);
    if (account->owed < period)
        return false;
    account->owed -= period;
    return true;
}
