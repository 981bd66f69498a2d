/*
 * Accounts for one thread's time in wall mode. Each tick of its life goes to exactly one named,
 * and ticks that follow one another with the same named become one sample.
 */
#pragma once

#include "naming/namer.h"

/*
 * The timers and the loader do not look at the very same moment. A thread's account may run this
 * many ticks ahead or behind, which its next wait makes up for.
 */
#define MAX_DRIFT 2

struct thread_time {
    uint64_t done;    /* the last tick that has been accounted for */
    uint64_t pending; /* how many up to that are `last`'s, and not in the profile yet */
    struct named_sample last;
    bool has_last;
};

/* Gives the ticks up to `until` to a named. */
void thread_time_enter(struct recorder *recorder, struct thread_time *account,
                       const struct named_sample *named, uint64_t until);

/* Gives them to the last one, if there is one. */
void thread_time_extend(struct thread_time *account, uint64_t until);

/*
 * For a thread that is on a CPU at `tick`: accounts for the earlier ticks at which no timer met it,
 * because the loader was late or the host took the CPU away.
 */
void thread_time_fill_gap(struct recorder *recorder, struct thread_time *account, uint64_t tick);

/* Gives the ticks up to `until` to none. */
void thread_time_skip(struct recorder *recorder, struct thread_time *account, uint64_t until);

/* Does so with a gap before `tick` in which samples were lost: they may have been this thread's. */
void thread_time_skip_losses(struct recorder *recorder, struct thread_time *account, uint64_t tick);

/* Adds what is pending to the profile. */
void thread_time_flush(struct recorder *recorder, struct thread_time *account);
