#include <criterion/criterion.h>

#include "base/nanoseconds.h"
#include "poll/weights.h"
#include "random.h"

#define PERIOD_NS (10 * NS_PER_MS)

static uint64_t below(uint64_t *seed, uint64_t limit)
{
    return (uint64_t)(random_uniform(seed) * (double)limit);
}

Test(poll_weights, all_time_is_given_out_once_and_evenly)
{
    uint64_t seed = 1, used_ns = 0, ticks = 0;
    struct cpu_account account = {0};
    for (int window = 2000; window--;) {
        uint64_t ns = below(&seed, window % 50 ? 15 * PERIOD_NS : 200 * PERIOD_NS);
        used_ns += ns;
        account.credit_ns += (int64_t)ns;
        account.samples = below(&seed, 12);
        ticks += cpu_account_settle(&account, PERIOD_NS, window > 0, below(&seed, 1ULL << 40));
        uint64_t least = UINT64_MAX, most = 0;
        for (uint64_t i = 0; i < account.samples; i++) {
            uint64_t weight = cpu_account_next_weight(&account);
            least = weight < least ? weight : least;
            most = weight > most ? weight : most;
            ticks += weight;
        }
        cr_assert(!account.samples || most - least <= 1);
    }
    cr_assert_leq(llabs((int64_t)(ticks * PERIOD_NS - used_ns)), (int64_t)PERIOD_NS / 2);
}

Test(poll_weights, no_place_in_a_window_is_favoured)
{
    uint64_t seed = 2, weights[5] = {0};
    for (int window = 0; window < 10000; window++) {
        struct cpu_account account = {.credit_ns = 7 * PERIOD_NS, .samples = 5};
        cr_assert_eq(cpu_account_settle(&account, PERIOD_NS, true, below(&seed, 1ULL << 40)), 0);
        for (size_t i = 0; i < 5; i++)
            weights[i] += cpu_account_next_weight(&account);
    }
    for (size_t i = 0; i < 5; i++)
        cr_assert_float_eq((double)weights[i], 14000, 200);
}

Test(poll_weights, a_few_samples_do_not_stand_for_a_long_time_that_went_unseen)
{
    struct cpu_account account = {.credit_ns = 500 * PERIOD_NS, .samples = 2};
    cr_assert_eq(cpu_account_settle(&account, PERIOD_NS, true, 0), 498);
    cr_assert_eq(cpu_account_next_weight(&account), 1);
    cr_assert_eq(cpu_account_next_weight(&account), 1);
}
