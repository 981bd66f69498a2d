#include "sampler/timer_choice.h"

#include <criterion/criterion.h>

#include "base/clock.h"

#define PERIOD_NS (10 * NS_PER_MS)

struct host {
    uint64_t cpus;
    struct timer_choice choice;
    bool are_on_threads;
};

/* A second passes, in which the target keeps `busy` CPUs busy. */
static bool review(struct host *host, uint64_t busy, uint64_t switches, uint64_t tasks)
{
    struct timer_usage now = host->choice.last;
    now.time_ns += NS_PER_S;
    now.sampled_ns += busy * NS_PER_S;
    now.switches += switches;
    now.tasks += tasks;
    bool wanted =
        timer_choice_review(&host->choice, now, host->are_on_threads, host->cpus, PERIOD_NS);
    if (host->are_on_threads && !wanted)
        timer_choice_note_return(&host->choice);
    return host->are_on_threads = wanted;
}

Test(timer_choice, threads_get_the_timers_where_that_spares_more_than_it_costs)
{
    cr_assert(review(&(struct host){.cpus = 128}, 2, 3000, 0));
    cr_assert(review(&(struct host){.cpus = 2}, 0, 0, 0));
    cr_assert_not(review(&(struct host){.cpus = 2}, 1, 3000, 0));
    cr_assert_not(review(&(struct host){.cpus = 2}, 2, 0, 0));
}

Test(timer_choice, a_target_that_begins_to_switch_often_loses_them)
{
    struct host host = {.cpus = 128};
    cr_assert(review(&host, 1, 10, 0));
    cr_assert(review(&host, 1, 10000, 0));
    cr_assert_not(review(&host, 1, 200000, 0));
}

Test(timer_choice, a_target_that_forks_now_and_then_ends_up_with_the_cpus_timers)
{
    struct host host = {.cpus = 128};
    unsigned forks_on_threads = 0;
    for (unsigned second = 1; second <= 3600; second++) {
        bool forks = second % 10 == 0;
        forks_on_threads += forks && host.are_on_threads;
        review(&host, 1, 10, forks);
    }
    cr_assert_eq(forks_on_threads, 5);
}
