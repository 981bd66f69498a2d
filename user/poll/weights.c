#include "poll/weights.h"

#include "base/nanoseconds.h"

/*
 * Samples may stand for this much more than a tick each, in all. A thread that runs in short bursts
 * goes unseen for so many ticks once in millions of times, and rbpf is seldom held up for so long.
 */
#define MAX_UNSEEN_TICKS 16
#define MAX_UNSEEN_NS (150 * NS_PER_MS)

static uint64_t ticks_in(const struct cpu_account *account, uint64_t period_ns)
{
    return account->credit_ns > 0 ? ((uint64_t)account->credit_ns + period_ns / 2) / period_ns : 0;
}

uint64_t cpu_account_withdraw(struct cpu_account *account, uint64_t period_ns)
{
    uint64_t ticks = ticks_in(account, period_ns);
    account->credit_ns -= (int64_t)(ticks * period_ns);
    return ticks;
}

uint64_t cpu_account_settle(struct cpu_account *account, uint64_t period_ns, bool may_carry,
                            uint64_t random)
{
    uint64_t slack = MAX_UNSEEN_NS / period_ns;
    uint64_t most = account->samples + (slack > MAX_UNSEEN_TICKS ? slack : MAX_UNSEEN_TICKS);
    if (!account->samples && may_carry && ticks_in(account, period_ns) <= most)
        return 0;
    uint64_t ticks = cpu_account_withdraw(account, period_ns);
    account->ticks = account->samples && ticks <= most ? ticks : account->samples;
    account->remainder = account->samples ? random % account->samples : 0;
    return ticks - account->ticks;
}

uint64_t cpu_account_next_weight(struct cpu_account *account)
{
    account->remainder += account->ticks;
    uint64_t weight = account->remainder / account->samples;
    account->remainder %= account->samples;
    return weight;
}
