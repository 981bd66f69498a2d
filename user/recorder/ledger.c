#include "recorder/ledger.h"

#include "base/clock.h"
#include "recorder/state.h"

static bool are_alike(const struct sighting *a, const struct sighting *b)
{
    return a->context == b->context && a->stack == b->stack && a->state == b->state &&
           a->flaws == b->flaws;
}

void ledger_flush(struct recorder *recorder, struct ledger *ledger)
{
    if (ledger->pending)
        samples_enter(recorder, &ledger->last,
                      recorder->wall.origin_ns + ledger->done * recorder->period_ns,
                      ledger->pending);
    ledger->pending = 0;
}

void ledger_skip(struct recorder *recorder, struct ledger *ledger, uint64_t until)
{
    ledger_flush(recorder, ledger);
    ledger->done = until;
}

void ledger_extend(struct ledger *ledger, uint64_t until)
{
    if (ledger->has_last && until > ledger->done) {
        ledger->pending += until - ledger->done;
        ledger->done = until;
    }
}

void ledger_enter(struct recorder *recorder, struct ledger *ledger, const struct sighting *sighting,
                  uint64_t until)
{
    if (!are_alike(&ledger->last, sighting))
        ledger_flush(recorder, ledger);
    ledger->last = *sighting;
    ledger->has_last = true;
    ledger_extend(ledger, until);
}

void ledger_skip_losses(struct recorder *recorder, struct ledger *ledger, uint64_t tick)
{
    if (ledger->done + MAX_DRIFT >= tick)
        return;
    struct wall *wall = &recorder->wall;
    uint64_t lost = sampler_counters(recorder->sampler).ring_full;
    if (lost != wall->lost)
        wall->lost_until = wall_tick_at(recorder, monotonic_ns());
    wall->lost = lost;
    if (ledger->done >= wall->lost_until)
        return;
    ledger_skip(recorder, ledger, wall->lost_until < tick ? wall->lost_until : tick - 1);
    profile_note(
        recorder->profile,
        "threads ran while samples were lost, and that stretch is missing from their totals");
}

/* If it was waiting before, it went on with that. If it was running, it was kept from its CPU. */
void ledger_fill_gap(struct recorder *recorder, struct ledger *ledger, uint64_t tick)
{
    ledger_skip_losses(recorder, ledger, tick);
    if (!ledger->has_last || ledger->done + MAX_DRIFT >= tick)
        return;
    struct sighting gap = ledger->last;
    if (gap.state <= STATE_GC_COMPACT)
        gap.state = STATE_CPU_WAIT;
    ledger_enter(recorder, ledger, &gap, tick - 1);
}
