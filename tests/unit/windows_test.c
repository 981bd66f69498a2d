/* The windows of the breakpoints, over made-up programs whose refills are known. */
#include <criterion/criterion.h>

#include "base/nanoseconds.h"
#include "memory/windows.h"
#include "random.h"

#define RATE 200
#define STEP_NS (5 * NS_PER_US)
#define STALL_NS (20 * NS_PER_US)

/* It takes turns, of random lengths, between two sites and sleep. */
struct program {
    double refills_per_second[2];
    double turn_ms[3];
};

struct outcome {
    double refills[2], estimates[2];
    double traps, cpu_seconds, plans;
};

static struct outcome run(struct program program, double seconds, uint64_t seed)
{
    struct outcome outcome = {0};
    struct windows windows = {.rate = RATE, .random = seed};
    uint64_t now = 1, turn = 0, left_ns = 0, traps[2] = {0};
    windows_plan(&windows, now, 0);
    while ((double)now < seconds * NS_PER_S) {
        if (left_ns < STEP_NS) {
            turn = (turn + 1) % 3;
            left_ns = (uint64_t)(2 * random_uniform(&seed) * program.turn_ms[turn] * NS_PER_MS);
            continue;
        }
        if (!windows.opened_ns && now >= windows.opens_ns)
            windows.opened_ns = now;
        now += STEP_NS;
        left_ns -= STEP_NS;
        windows.cpu_ns += turn < 2 ? STEP_NS : 0;
        outcome.cpu_seconds += turn < 2 ? (double)STEP_NS / NS_PER_S : 0;
        if (turn < 2 &&
            random_uniform(&seed) < program.refills_per_second[turn] * STEP_NS / NS_PER_S) {
            outcome.refills[turn]++;
            traps[turn] += windows.opened_ns != 0;
            windows.traps += windows.opened_ns != 0;
            now += windows.opened_ns ? STALL_NS : 0;
        }
        if (!windows_are_outdated(&windows) &&
            !(windows.opened_ns && now >= windows_due_ns(&windows)))
            continue;
        for (size_t site = 0; windows.opened_ns && site < 2; site++)
            outcome.estimates[site] +=
                (double)traps[site] * windows_factor(&windows, now, windows.traps * STALL_NS);
        outcome.traps += (double)windows.traps;
        outcome.plans++;
        traps[0] = traps[1] = 0;
        windows_plan(&windows, now, 0);
    }
    return outcome;
}

Test(windows, hold_the_rate_and_weigh_sites_fairly)
{
    static const struct program programs[] = {
        {{40000, 2000}, {10, 30, 0}}, /* a trap nearly halves the speed of the first */
        {{1500, 400}, {2, 5, 0}},
        {{20000, 500}, {1, 9, 40}},
        {{300000, 30000}, {0.05, 0.05, 0}},
    };
    for (size_t i = 0; i < sizeof(programs) / sizeof(*programs); i++) {
        struct outcome got = run(programs[i], programs[i].turn_ms[2] > 0 ? 300 : 60, i + 1);
        double share = got.estimates[0] / (got.estimates[0] + got.estimates[1]);
        cr_expect_float_eq(share, got.refills[0] / (got.refills[0] + got.refills[1]), 0.03,
                           "%zu: %g", i, share);
        cr_expect_float_eq(got.traps / got.cpu_seconds, RATE, 0.2 * RATE, "%zu: %g", i,
                           got.traps / got.cpu_seconds);
        cr_expect_lt(got.plans / got.cpu_seconds, 50, "%zu: %g", i, got.plans / got.cpu_seconds);
    }
}

Test(windows, see_every_refill_of_a_program_that_has_few)
{
    struct outcome got = run((struct program){{100, 20}, {5, 5, 5}}, 30, 7);
    cr_expect_float_eq(got.traps, got.refills[0] + got.refills[1], 0.02 * got.traps);
}

/* How many of 1,000 plans a tick makes outdated, in a program that is on a CPU for `busy` of the
 * time. */
static int outdated_by_ticks(double busy)
{
    const uint64_t tick_ns = 10 * NS_PER_MS;
    struct windows windows = {.rate = 4000, .random = 1};
    uint64_t now = 1, ticks = 0;
    int outdated = 0;
    windows_plan(&windows, now, 0);
    for (int plan = 0; plan < 1000; plan++) {
        windows.opened_ns = windows.opens_ns;
        now = windows_due_ns(&windows);
        windows.traps = 6;
        for (; (double)((ticks + 1) * tick_ns) <= busy * (double)now; ticks++)
            windows.cpu_ns += tick_ns;
        outdated += windows_are_outdated(&windows);
        windows_plan(&windows, now, 0);
    }
    return outdated;
}

Test(windows, a_tick_that_is_longer_than_a_cycle_outdates_only_the_plan_for_a_sleeper)
{
    cr_expect_lt(outdated_by_ticks(1), 10);
    cr_expect_gt(outdated_by_ticks(0.01), 100);
}
