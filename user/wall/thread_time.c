#include "wall/thread_time.h"

#include "base/clock.h"
#include "recorder/state.h"

static bool are_alike(const struct named_sample *a, const struct named_sample *b)
{
    return a->context == b->context && a->stack == b->stack && a->state == b->state &&
           a->reasons == b->reasons;
}

void thread_time_flush(struct recorder *recorder, struct thread_time *account)
{
    if (account->pending)
        samples_enter(recorder, &account->last,
                      recorder->wall.origin_ns + account->done * recorder->period_ns,
                      account->pending);
    account->pending = 0;
}

void thread_time_skip(struct recorder *recorder, struct thread_time *account, uint64_t until)
{
    thread_time_flush(recorder, account);
    account->done = until;
}

void thread_time_extend(struct thread_time *account, uint64_t until)
{
    if (account->has_last && until > account->done) {
        account->pending += until - account->done;
        account->done = until;
    }
}

void thread_time_enter(struct recorder *recorder, struct thread_time *account,
                       const struct named_sample *named, uint64_t until)
{
    if (!are_alike(&account->last, named))
        thread_time_flush(recorder, account);
    account->last = *named;
    account->has_last = true;
    thread_time_extend(account, until);
}

void thread_time_skip_losses(struct recorder *recorder, struct thread_time *account, uint64_t tick)
{
    if (account->done + MAX_DRIFT >= tick)
        return;
    struct wall *wall = &recorder->wall;
    uint64_t lost = sampler_counters(recorder->sampler).ring_full;
    if (lost != wall->lost)
        wall->lost_until = wall_tick_at(recorder, monotonic_ns());
    wall->lost = lost;
    if (account->done >= wall->lost_until)
        return;
    thread_time_skip(recorder, account, wall->lost_until < tick ? wall->lost_until : tick - 1);
    profile_note(
        recorder->profile,
        "threads ran while samples were lost, and that stretch is missing from their totals");
}

/* If it was waiting before, it went on with that. If it was running, it was kept from its CPU. */
void thread_time_fill_gap(struct recorder *recorder, struct thread_time *account, uint64_t tick)
{
    thread_time_skip_losses(recorder, account, tick);
    if (!account->has_last || account->done + MAX_DRIFT >= tick)
        return;
    struct named_sample gap = account->last;
    if (gap.state <= STATE_GC_COMPACT)
        gap.state = STATE_CPU_WAIT;
    thread_time_enter(recorder, account, &gap, tick - 1);
}
