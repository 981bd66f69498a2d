#include "../../bpf/steal_account.h"

#include <criterion/criterion.h>

#include "base/clock.h"
#include "random.h"

#define KERNEL_TICK_NS (4 * NS_PER_MS)

/* A virtual CPU, with rbpf's timer and the scheduler's. */
struct cpu {
    uint64_t period;
    uint64_t now, due, scheduler_due;
    uint64_t stolen, stolen_at_scheduler_tick;
    uint64_t worked, weighed;
    bool is_foreign; /* it runs a process that is not followed */
    struct steal_account account;
};

static struct cpu cpu_with(uint64_t period)
{
    return (struct cpu){period, .now = NS_PER_S, .due = NS_PER_S, .scheduler_due = NS_PER_S};
}

/* A timer that is overdue fires once. */
static bool fires(uint64_t *due, uint64_t period, uint64_t now)
{
    if (now < *due)
        return false;
    *due += ((now - *due) / period + 1) * period;
    return true;
}

static void interrupt(struct cpu *cpu)
{
    bool ticks = fires(&cpu->due, cpu->period, cpu->now);
    if (ticks && cpu->is_foreign)
        steal_account_pass(&cpu->account);
    else if (ticks && !steal_account_tick(&cpu->account, cpu->now, cpu->period,
                                          cpu->stolen_at_scheduler_tick))
        cpu->weighed += cpu->period;
    if (fires(&cpu->scheduler_due, KERNEL_TICK_NS, cpu->now))
        cpu->stolen_at_scheduler_tick = cpu->stolen;
}

static void work(struct cpu *cpu, uint64_t time)
{
    for (uint64_t end = cpu->now + time; cpu->now < end; cpu->now += 10 * NS_PER_US) {
        interrupt(cpu);
        cpu->worked += cpu->is_foreign ? 0 : 10 * NS_PER_US;
    }
}

static void stall(struct cpu *cpu, uint64_t time)
{
    cpu->now += time;
    cpu->stolen += time;
}

static void assert_weighed_as_worked(struct cpu *cpu, uint64_t tolerance)
{
    work(cpu, 200 * NS_PER_MS);
    cr_assert_leq((uint64_t)llabs((int64_t)(cpu->weighed - cpu->worked)), tolerance,
                  "weighed %lu ns, worked %lu ns", cpu->weighed, cpu->worked);
}

Test(steal_account, a_stall_right_after_a_long_one_costs_no_sample)
{
    for (uint64_t second = NS_PER_MS; second <= 100 * NS_PER_MS; second *= 10) {
        struct cpu cpu = cpu_with(500 * NS_PER_US);
        work(&cpu, 21 * NS_PER_MS);
        stall(&cpu, 100 * NS_PER_MS);
        work(&cpu, 100 * NS_PER_US);
        stall(&cpu, second);
        assert_weighed_as_worked(&cpu, 2 * cpu.period);
    }
}

Test(steal_account, idle_time_excuses_no_later_steal_time)
{
    struct cpu cpu = cpu_with(NS_PER_MS);
    work(&cpu, 20 * NS_PER_MS);
    cpu.now += NS_PER_S;
    work(&cpu, 20 * NS_PER_MS);
    for (int i = 0; i < 1000; i++) {
        stall(&cpu, 100 * NS_PER_US);
        work(&cpu, 300 * NS_PER_US);
    }
    assert_weighed_as_worked(&cpu, 2 * cpu.period);
}

Test(steal_account, the_steal_time_of_other_processes_is_their_own)
{
    struct cpu cpu = cpu_with(NS_PER_MS);
    for (int i = 0; i < 20000; i++) {
        cpu.is_foreign = i / 37 % 3;
        stall(&cpu, 100 * NS_PER_US);
        work(&cpu, 300 * NS_PER_US);
    }
    cpu.is_foreign = false;
    assert_weighed_as_worked(&cpu, cpu.worked / 50);
}

/* From 10 us to 100 ms, as many of each order of magnitude. */
static uint64_t random_time(uint64_t *seed)
{
    return (uint64_t)(10 * NS_PER_US * pow(10, 4 * random_uniform(seed)));
}

Test(steal_account, weights_follow_the_work_through_stalls_of_any_length)
{
    static const uint64_t rates[] = {99, 999, 5000};
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof(rates) / sizeof(*rates); i++) {
        struct cpu cpu = cpu_with(NS_PER_S / rates[i]);
        while (cpu.worked < 10 * NS_PER_S) {
            work(&cpu, random_time(&seed));
            stall(&cpu, random_time(&seed));
        }
        assert_weighed_as_worked(&cpu, cpu.worked / 100);
    }
}
