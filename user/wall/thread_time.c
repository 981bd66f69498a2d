#include "wall/thread_time.h"

#include "base/clock.h"

/*
 * A sample stands for the ticks that a late loader missed, up to this. Beyond it, they are lost.
 * It is well above 100 ms, for which a host's time slice or a cgroup's quota can take a CPU away.
 */
#define MAX_ESTIMATE_NS (150 * NS_PER_MS)

uint64_t tick_at(const struct ticks *ticks, uint64_t time)
{
    return ticks->origin_tick +
           (time > ticks->origin_ns ? (time - ticks->origin_ns) / tick_period_ns(ticks) : 0);
}

static bool are_alike(const struct named_sample *a, const struct named_sample *b)
{
    return a->context == b->context && a->stack == b->stack && a->state == b->state &&
           a->run == b->run && a->reasons == b->reasons;
}

void thread_time_flush(struct ticks *ticks, struct thread_time *time)
{
    uint64_t excluded = time->last.context ? 0 : time->pending;
    if (time->pending && !ticks->are_dropped)
        sample_sink_add(ticks->sink, &time->last, tick_end_ns(ticks, time->done), time->pending,
                        ticks->halvings);
    ticks->taken += time->done - time->counted - excluded;
    time->counted = time->done;
    time->pending = 0;
}

void thread_time_extend(struct ticks *ticks, struct thread_time *time, uint64_t until)
{
    if (!time->has_last || until <= time->done)
        return;
    if (time->has_resumed && time->last.state != STATE_CPU_WAIT) {
        thread_time_flush(ticks, time);
        time->last.state = STATE_CPU_WAIT;
    }
    time->pending += until - time->done;
    time->done = until;
}

void thread_time_enter(struct ticks *ticks, struct thread_time *time,
                       const struct named_sample *named, uint64_t until)
{
    if (!are_alike(&time->last, named))
        thread_time_flush(ticks, time);
    time->last = *named;
    time->has_last = true;
    time->has_resumed = false;
    thread_time_extend(ticks, time, until);
}

void thread_time_reserve(struct ticks *ticks, struct thread_time *time,
                         const struct named_sample *stand_in)
{
    thread_time_flush(ticks, time);
    thread_time_enter(ticks, time, stand_in, time->done);
    time->done++;
}

void thread_time_skip(struct ticks *ticks, struct thread_time *time, uint64_t until)
{
    thread_time_flush(ticks, time);
    time->counted = time->done = until;
}

static bool has_gap(const struct thread_time *time, uint64_t tick)
{
    return time->done + MAX_DRIFT < tick;
}

static void lose(struct ticks *ticks, struct thread_time *time, uint64_t until)
{
    uint64_t count = until - time->done;
    uint64_t claimed = count < ticks->ring_full_unclaimed ? count : ticks->ring_full_unclaimed;
    ticks->ring_full_unclaimed -= claimed;
    thread_time_skip(ticks, time, time->done + claimed);
    sample_sink_lose(ticks->sink, REASON_STALLED, count - claimed);
    time->done = until;
    thread_time_flush(ticks, time);
    profile_note(ticks->sink->profile,
                 "threads ran while rbpf was stalled or samples were lost, and that stretch is "
                 "missing from their totals");
}

static void read_ring_full(struct ticks *ticks)
{
    if (ticks->ring_full_read_at == ticks->current)
        return;
    ticks->ring_full_read_at = ticks->current;
    uint64_t ring_full = sampler_counters(ticks->sampler).ring_full;
    if (ring_full != ticks->ring_full)
        ticks->ring_full_until = tick_at(ticks, monotonic_ns());
    else if (ticks->inspected > ticks->ring_full_until + MAX_DRIFT)
        ticks->ring_full_unclaimed = 0; /* the gaps that they left have all been met */
    ticks->ring_full_unclaimed += ring_full - ticks->ring_full;
    ticks->ring_full = ring_full;
}

void thread_time_lose_gap(struct ticks *ticks, struct thread_time *time, uint64_t tick)
{
    if (!has_gap(time, tick) || ticks->are_dropped)
        return;
    read_ring_full(ticks);
    uint64_t age = (tick > ticks->current ? tick : ticks->current) - time->done;
    if (age * tick_period_ns(ticks) > MAX_ESTIMATE_NS || tick <= ticks->ring_full_until)
        lose(ticks, time, tick - 1);
    else if (time->done < ticks->ring_full_until)
        lose(ticks, time, ticks->ring_full_until);
}

static void count_estimate(struct ticks *ticks, const struct thread_time *time, uint64_t tick)
{
    ticks->sink->reasons[REASON_ESTIMATED] += ticks->are_dropped ? 0 : tick - 1 - time->done;
}

void thread_time_estimate_gap(struct ticks *ticks, struct thread_time *time, uint64_t tick)
{
    thread_time_lose_gap(ticks, time, tick);
    if (has_gap(time, tick))
        count_estimate(ticks, time, tick);
}

/* If it was waiting before, it went on with that. If it was running, it was kept from its CPU. */
void thread_time_fill_gap(struct ticks *ticks, struct thread_time *time, uint64_t tick)
{
    thread_time_lose_gap(ticks, time, tick);
    if (!time->has_last || !has_gap(time, tick))
        return;
    struct named_sample gap = time->last;
    if (gap.state <= STATE_GC_COMPACT || time->has_resumed)
        gap.state = STATE_CPU_WAIT;
    if (gap.context)
        count_estimate(ticks, time, tick);
    thread_time_enter(ticks, time, &gap, tick - 1);
}

void thread_time_enter_gap(struct ticks *ticks, struct thread_time *time,
                           const struct named_sample *named, uint64_t until)
{
    if (named->context)
        thread_time_estimate_gap(ticks, time, until);
    else
        thread_time_lose_gap(ticks, time, until);
    thread_time_enter(ticks, time, named, until);
}
