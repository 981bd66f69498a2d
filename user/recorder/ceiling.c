#include "recorder/ceiling.h"

#include "base/clock.h"

static struct overhead_reading read_cost(const struct ceiling *ceiling)
{
    struct sampler_counters counters = sampler_counters(ceiling->processes->sampler);
    return (struct overhead_reading){
        .time_ns = monotonic_ns(),
        .sampled_ns = counters.sampled_ns,
        .kernel_ns = counters.busy_ns + counters.interrupts * ceiling->interrupt_ns,
        .loader_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID),
    };
}

void ceiling_init(struct ceiling *ceiling, struct process_table *processes, double percent,
                  uint32_t timer_rate)
{
    const struct sampler_timer_ops *timers = processes->sampler->ops->timers;
    *ceiling = (struct ceiling){0};
    if (!percent || !timers)
        return;
    ceiling->processes = processes;
    ceiling->interrupt_ns = timers->interrupt_ns ? timers->interrupt_ns() : 0;
    ceiling->overhead = (struct overhead){percent / 100, timer_rate, .last = read_cost(ceiling)};
}

uint64_t ceiling_timeout(const struct ceiling *ceiling, uint64_t timeout_ns)
{
    uint64_t window_ns = ceiling->processes ? overhead_window_ns(&ceiling->overhead) : timeout_ns;
    return window_ns < timeout_ns ? window_ns : timeout_ns;
}

static void note_lowered_rate(struct ceiling *ceiling)
{
    uint32_t halvings = ceiling->overhead.halvings;
    if (halvings <= ceiling->most_halvings)
        return;
    if (!ceiling->most_halvings)
        process_table_warn(ceiling->processes,
                           "rbpf's own cost passed %g%% (--max-overhead), so it samples less often "
                           "while that lasts. Each sample then weighs more, and totals stay right",
                           100 * ceiling->overhead.ceiling);
    ceiling->most_halvings = halvings;
    struct profile *profile = ceiling->processes->profile;
    AUTO_FREE char *rate = xasprintf("%.4g Hz", (double)profile->rate / (1U << halvings));
    profile_set_fact(profile, FACT_LOWEST_RATE, rate);
}

bool ceiling_step(struct ceiling *ceiling)
{
    struct overhead *overhead = &ceiling->overhead;
    if (!ceiling->processes ||
        ceiling->processes->now < overhead->last.time_ns + overhead_window_ns(overhead))
        return false;
    uint32_t before = overhead->halvings;
    overhead_review(overhead, read_cost(ceiling));
    if (overhead->halvings == before)
        return false;
    struct sampler *sampler = ceiling->processes->sampler;
    sampler->ops->timers->lower_rate(sampler, overhead->halvings);
    note_lowered_rate(ceiling);
    return true;
}

void ceiling_begin_profile(struct ceiling *ceiling)
{
    ceiling->most_halvings = 0;
    note_lowered_rate(ceiling);
}
