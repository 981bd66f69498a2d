/*
 * Accounts for each thread's time in wall mode. Every tick of its life goes to exactly one sample,
 * or is counted as lost. Ticks that follow one another with the same sample become one record.
 */
#pragma once

#include "naming/sample_sink.h"
#include "sampler/sampler.h"

/*
 * The timers and the loader do not see a thread at the very same moment. Its account may run this
 * many ticks ahead or behind, which its next wait makes up for.
 */
#define MAX_DRIFT 2

/* What the accounts of all threads share. Begin it with the first three members, and zeroes. */
struct ticks {
    struct sample_sink *sink;
    const struct sampler *sampler;
    uint64_t origin_ns; /* when `origin_tick` ended */

    bool are_dropped;     /* only the waits go to the profile */
    uint64_t origin_tick; /* the last before the rate changed */
    uint32_t halvings;    /* of the rate, since then */

    uint64_t current;   /* the last that had ended when this step began */
    uint64_t inspected; /* the last at which threads were inspected */
    uint64_t taken;     /* ticks of threads so far, but those that the sampler counts as lost */

    /* Samples that found the ring buffer full leave gaps, which must not be counted again. */
    uint64_t ring_full;
    uint64_t ring_full_read_at; /* a tick */
    uint64_t ring_full_until;   /* the tick at which that was seen to grow */
    uint64_t ring_full_unclaimed;
};

static inline uint64_t tick_period_ns(const struct ticks *ticks)
{
    return ticks->sink->period_ns << ticks->halvings;
}

static inline uint64_t tick_end_ns(const struct ticks *ticks, uint64_t tick)
{
    return ticks->origin_ns + (tick - ticks->origin_tick) * tick_period_ns(ticks);
}

/* The last tick that had ended at that time. */
uint64_t tick_at(const struct ticks *ticks, uint64_t time);

struct thread_time {
    uint64_t done;    /* the last tick that has been accounted for */
    uint64_t counted; /* and that has been added to `taken`, or is not to be */
    uint64_t pending; /* how many up to `done` are `last`'s, and not in the profile yet */
    struct named_sample last;
    bool has_last;
    bool has_resumed; /* `last` is a wait that is over: any further ticks of it are without a CPU */
};

static inline struct thread_time thread_time_after(uint64_t tick)
{
    return (struct thread_time){.done = tick, .counted = tick};
}

/* Gives the ticks up to `until` to a sample. */
void thread_time_enter(struct ticks *ticks, struct thread_time *time,
                       const struct named_sample *named, uint64_t until);

/* Gives them to the last one, if there is one. */
void thread_time_extend(struct ticks *ticks, struct thread_time *time, uint64_t until);

/* The wait of the last sample is over, and the thread now waits for a CPU with the same stack. */
static inline void thread_time_set_runnable(struct thread_time *time)
{
    time->has_resumed = true;
}

/*
 * Sets the next tick aside, for a sample that the caller will add to the profile itself. Any gap
 * that follows goes to `stand_in`.
 */
void thread_time_reserve(struct ticks *ticks, struct thread_time *time,
                         const struct named_sample *stand_in);

/* The ticks up to `until` are none of the thread's: it had not begun, or had ended. */
void thread_time_skip(struct ticks *ticks, struct thread_time *time, uint64_t until);

/*
 * Nobody saw the thread in the ticks before `tick` that are still open. If they lie further back
 * than a sample may stand for, or samples were lost among them, they are counted as lost.
 */
void thread_time_lose_gap(struct ticks *ticks, struct thread_time *time, uint64_t tick);

/* Does that before thread_time_enter(), and counts what is left of the gap as estimated. */
void thread_time_estimate_gap(struct ticks *ticks, struct thread_time *time, uint64_t tick);

/* The same for a thread that is on a CPU at `tick`, whose gap goes to its last sample. */
void thread_time_fill_gap(struct ticks *ticks, struct thread_time *time, uint64_t tick);

/* Gives the open ticks up to `until` to the likeliest sample, as far as an estimate may go. */
void thread_time_enter_gap(struct ticks *ticks, struct thread_time *time,
                           const struct named_sample *named, uint64_t until);

/* Adds what is pending to the profile. */
void thread_time_flush(struct ticks *ticks, struct thread_time *time);
