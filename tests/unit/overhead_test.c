#include "recorder/overhead.h"

#include <criterion/criterion.h>

#include "base/clock.h"
#include "random.h"

/* A target that keeps `cpus` busy. The costs are of one sample. */
struct load {
    double cpus, kernel_ns, loader_ns;
};

/* Returns what rbpf cost, of the time that it sampled. */
static double run(struct overhead *overhead, struct load load, uint64_t length_ns)
{
    struct overhead_reading start = overhead->last, now = start;
    while (now.time_ns < start.time_ns + length_ns) {
        uint64_t step_ns = overhead_window_ns(overhead);
        double sampled_ns = load.cpus * (double)step_ns;
        double samples = sampled_ns / NS_PER_S * overhead->rate / (1 << overhead->halvings);
        now.time_ns += step_ns;
        now.sampled_ns += (uint64_t)sampled_ns;
        now.kernel_ns += (uint64_t)(samples * load.kernel_ns);
        now.loader_ns += (uint64_t)(samples * load.loader_ns);
        overhead_review(overhead, now);
    }
    return (double)(now.kernel_ns - start.kernel_ns + now.loader_ns - start.loader_ns) /
           (double)(now.sampled_ns - start.sampled_ns);
}

Test(overhead, it_is_a_share_of_the_sampled_time_however_many_cpus_that_takes)
{
    struct overhead overhead = {.ceiling = 0.01, .rate = 99};
    run(&overhead, (struct load){128, 30000, 20000}, 60 * NS_PER_S);
    cr_assert_eq(overhead.halvings, 0);
}

Test(overhead, a_burst_of_the_loaders_work_lowers_nothing)
{
    struct overhead overhead = {.ceiling = 0.25, .rate = 999};
    run(&overhead, (struct load){1, 20000, 1000000}, 500 * NS_PER_MS);
    cr_assert_eq(overhead.halvings, 0);
}

Test(overhead, the_rate_falls_at_once_and_comes_back)
{
    struct overhead overhead = {.ceiling = 0.25, .rate = 9999};
    run(&overhead, (struct load){1, 90000, 0}, 10 * NS_PER_MS);
    cr_assert_eq(overhead.halvings, 2);
    run(&overhead, (struct load){1, 10000, 0}, 500 * NS_PER_MS);
    cr_assert_eq(overhead.halvings, 2);
    run(&overhead, (struct load){1, 10000, 0}, 600 * NS_PER_MS);
    cr_assert_eq(overhead.halvings, 0);
}

Test(overhead, the_rate_stays_at_one_a_second_or_more)
{
    struct overhead overhead = {.ceiling = 1e-9, .rate = 99};
    run(&overhead, (struct load){1, 30000, 0}, 10 * NS_PER_S);
    cr_assert_eq(overhead.halvings, 6);
}

Test(overhead, any_steady_load_settles_a_little_below_the_ceiling)
{
    uint64_t seed = 1;
    for (int i = 0; i < 200; i++) {
        struct overhead overhead = {.ceiling = 0.005 + 0.3 * random_uniform(&seed),
                                    .rate = 99 + (uint32_t)(20000 * random_uniform(&seed))};
        struct load load = {1 + 3 * random_uniform(&seed), 1e5 * random_uniform(&seed),
                            3e4 * random_uniform(&seed)};
        run(&overhead, load, 30 * NS_PER_S);
        double share = run(&overhead, load, 10 * NS_PER_S);
        cr_assert_leq(share, 1.01 * overhead.ceiling);
        cr_assert(!overhead.halvings || share > 0.39 * overhead.ceiling);
    }
}
