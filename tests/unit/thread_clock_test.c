#include "../../bpf/thread_clock.h"

#include <criterion/criterion.h>

#include "base/clock.h"
#include "random.h"

#define PERIOD_NS (10 * NS_PER_MS)
#define KERNEL_TICK_NS (4 * NS_PER_MS)

/* The samples of a thread that works for so long, while the host takes a share of its CPU. */
static uint64_t samples_of(uint64_t timer, uint64_t work_ns, double stolen)
{
    struct thread_clock clock = {0};
    uint64_t samples = 0;
    for (uint64_t time = timer; (double)time * (1 - stolen) <= (double)work_ns; time += timer) {
        double runtime = (double)(time - time % KERNEL_TICK_NS) * (1 - stolen);
        samples += thread_clock_tick(&clock, timer, PERIOD_NS, (uint64_t)runtime);
    }
    return samples;
}

Test(thread_clock, a_first_timer_that_is_never_replaced_still_gives_one_sample_a_period)
{
    uint64_t seed = 1;
    for (int i = 0; i < 100; i++) {
        uint64_t timer = 250 * NS_PER_US + (uint64_t)(9 * NS_PER_MS * random_uniform(&seed));
        uint64_t samples = samples_of(timer, 100 * PERIOD_NS, 0);
        cr_assert(samples >= 99 && samples <= 100, "%lu at %lu ns", samples, timer);
    }
}

Test(thread_clock, steal_time_is_left_out)
{
    for (int percent = 0; percent <= 50; percent += 10) {
        uint64_t samples = samples_of(PERIOD_NS + 1, 1000 * PERIOD_NS, percent / 100.0);
        cr_assert(samples >= 999 && samples <= 1003, "%lu with %d%%", samples, percent);
    }
}
