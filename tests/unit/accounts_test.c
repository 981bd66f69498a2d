#include "process/accounts.h"

#include "base/nanoseconds.h"
#include "random.h"

#include <criterion/criterion.h>

enum {
    SERIAL = 7,
    ROOT = 100,
    THREADS = 3,
};

static struct accounts of_one_ruby(void)
{
    struct accounts accounts = {0};
    accounts_add_ruby(&accounts, &(struct followed_process){.serial = SERIAL, .root = ROOT}, NULL);
    return accounts;
}

static void take(struct accounts *accounts, uint64_t tid, uint64_t begin_ns, uint64_t end_ns)
{
    accounts_take_slice(accounts,
                        &(struct slice_record){{.serial = SERIAL}, begin_ns, end_ns, tid});
}

Test(accounts, switches_that_were_not_traced_lose_no_time)
{
    uint64_t seed = 5;
    for (int round = 0; round < 200; round++) {
        CLEANUP(accounts_deinit) struct accounts accounts = of_one_ruby();
        uint64_t used[THREADS] = {0}, total = 0;
        for (int slice = 0; slice < 30 * THREADS; slice++) {
            uint64_t thread = (uint64_t)slice % THREADS, begin = used[thread];
            uint64_t length = 1 + (uint64_t)(random_uniform(&seed) * 4e6);
            double luck = slice < THREADS || slice >= 29 * THREADS ? 1 : random_uniform(&seed);
            used[thread] += length;
            total += length;
            if (luck > 0.2)
                take(&accounts, ROOT + thread, luck > 0.4 ? begin : used[thread], used[thread]);
        }
        cr_assert_eq(accounts_sum(&accounts, ROOT).cpu_ns, total);
    }
}

Test(accounts, time_before_an_exec_and_of_an_earlier_thread_with_the_same_id_is_left_out)
{
    CLEANUP(accounts_deinit) struct accounts accounts = of_one_ruby();
    take(&accounts, ROOT, 500, 530);
    take(&accounts, ROOT + 1, 0, 4);
    take(&accounts, ROOT + 1, 0, 100);
    cr_assert_eq(accounts_sum(&accounts, ROOT).cpu_ns, 134);
}

static uint64_t corrected_ms(uint64_t sampled_ms, uint64_t sliced_ms)
{
    CLEANUP(accounts_deinit) struct accounts accounts = of_one_ruby();
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    profile.rate = 1000;
    vec_push(&profile.samples, (struct sample){.weight = sampled_ms * NS_PER_MS});
    take(&accounts, ROOT, 0, sliced_ms * NS_PER_MS);
    accounts_correct(&accounts, ROOT, &profile);
    return profile.samples.items[0].weight / NS_PER_MS;
}

Test(accounts, the_slices_give_the_total_unless_much_of_them_is_missing)
{
    cr_expect_eq(corrected_ms(510, 500), 500);
    cr_expect_eq(corrected_ms(372, 500), 500);
    cr_expect_eq(corrected_ms(500, 100), 500);
}
