#include "sampler/timers.h"

#include <sys/timerfd.h>

#include "base/clock.h"
#include "base/compare.h"

#define PROBE_INTERRUPTS 9
#define PROBE_DELAY_NS (50 * NS_PER_US)

bool timers_start(struct timers *timers, const struct sampler_options *options,
                  struct timer_state *shared, struct timer_programs programs, int epoll,
                  struct error *err)
{
    *timers = (struct timers){
        .shared = shared,
        .of_cpus = {programs, epoll, NS_PER_S / options->rate, .in_step = options->wall},
        .of_threads = {.program = programs.on_timer, .epoll = epoll},
        .choice = {.last.time_ns = monotonic_ns()},
        .may_use_threads = options->thread_timers,
    };
    bool added;
    if (cpu_timers_cover(&timers->of_cpus, &added, err))
        return true;
    timers_stop(timers);
    return false;
}

void timers_stop(struct timers *timers)
{
    cpu_timers_close(&timers->of_cpus);
    thread_timers_close(&timers->of_threads);
    timers->shared = NULL;
}

static bool are_on_threads(const struct timers *timers)
{
    return timers->shared && timers->shared->are_on_threads;
}

static bool has_new_task(const struct timers *timers)
{
    return __atomic_load_n(&timers->shared->tasks, __ATOMIC_SEQ_CST) != timers->choice.last.tasks;
}

void timers_move_to_cpus(struct timers *timers)
{
    if (!are_on_threads(timers))
        return;
    cpu_timers_switch(&timers->of_cpus, true);
    __atomic_store_n(&timers->shared->are_on_threads, false, __ATOMIC_SEQ_CST);
    timers->threads_are_over = true;
    timers->missed_events |= has_new_task(timers);
    timer_choice_note_return(&timers->choice);
}

void timers_move_to_threads(struct timers *timers, const pid_list *pids)
{
    uint64_t period_ns = timers->of_cpus.period_ns;
    bool are_open = thread_timers_are_allowed(period_ns) &&
                    thread_timers_open(&timers->of_threads, pids, period_ns);
    /* From here on, a new task wakes the loader. */
    __atomic_store_n(&timers->shared->are_on_threads, are_open, __ATOMIC_SEQ_CST);
    if (!are_open) {
        thread_timers_close(&timers->of_threads);
        timer_choice_note_return(&timers->choice);
    } else if (has_new_task(timers)) {
        timers_move_to_cpus(timers);
    } else {
        cpu_timers_switch(&timers->of_cpus, false);
    }
}

bool timers_review(struct timers *timers, const struct sampler_counters *counters)
{
    if (!timers->may_use_threads || !timers->shared || timers->threads_are_over)
        return false;
    struct timer_usage now = {monotonic_ns(), counters->sampled_ns, counters->switches,
                              __atomic_load_n(&timers->shared->tasks, __ATOMIC_SEQ_CST)};
    timers->missed_events |= are_on_threads(timers) && now.tasks != timers->choice.last.tasks;
    bool wants_threads = timer_choice_review(&timers->choice, now, are_on_threads(timers),
                                             timers->of_cpus.list.count, timers->of_cpus.period_ns);
    if (!wants_threads)
        timers_move_to_cpus(timers);
    return wants_threads && !are_on_threads(timers);
}

void timers_set_period(struct timers *timers, uint64_t period_ns)
{
    cpu_timers_set_period(&timers->of_cpus, period_ns);
    if (are_on_threads(timers) && !(thread_timers_are_allowed(period_ns) &&
                                    thread_timers_set_period(&timers->of_threads, period_ns)))
        timers_move_to_cpus(timers);
}

void timers_take_first_tick(struct timers *timers, pid_t tid)
{
    if (are_on_threads(timers) && !thread_timers_take_first_tick(&timers->of_threads, tid))
        timers_move_to_cpus(timers);
}

bool timers_cover_cpus(struct timers *timers, bool *added, struct error *err)
{
    *added = false;
    uint64_t changes = timers->shared ? timers->shared->cpu_changes : timers->cpu_changes;
    if (changes == timers->cpu_changes)
        return true;
    timers_move_to_cpus(timers);
    bool covered = cpu_timers_cover(&timers->of_cpus, added, err);
    timers->missed_events |= *added;
    if (covered)
        timers->cpu_changes = changes;
    return covered;
}

void timers_read_events(struct timers *timers, const struct sampler_listener *listener)
{
    if (are_on_threads(timers) && has_new_task(timers))
        timers_move_to_cpus(timers);
    if (timers->missed_events)
        listener->mapped(listener->context, 0, NULL);
    cpu_timers_read_events(&timers->of_cpus, listener);
    thread_timers_read_events(&timers->of_threads, listener);
    if (timers->threads_are_over)
        thread_timers_close(&timers->of_threads);
    timers->missed_events = timers->threads_are_over = false;
}

void timers_await_samples(const struct timers *timers)
{
    cpu_timers_await_samples(&timers->of_cpus);
    thread_timers_await_samples(&timers->of_threads);
}

/* The longest time between two readings of the clock, around the moment at which `timer` fires. */
static uint64_t gap_at_interrupt(int timer)
{
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = PROBE_DELAY_NS}, NULL);
    uint64_t longest = 0;
    for (uint64_t last = monotonic_ns(), end = last + 2 * PROBE_DELAY_NS; last < end;) {
        uint64_t now = monotonic_ns();
        longest = now - last > longest ? now - last : longest;
        last = now;
    }
    return longest;
}

static int compare_gaps(const void *a, const void *b)
{
    return compare_numbers(*(const uint64_t *)a, *(const uint64_t *)b);
}

uint64_t timers_measure_interrupt_ns(void)
{
    AUTO_CLOSE int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    uint64_t gaps[PROBE_INTERRUPTS];
    for (size_t i = 0; i < PROBE_INTERRUPTS; i++)
        gaps[i] = gap_at_interrupt(timer);
    qsort(gaps, PROBE_INTERRUPTS, sizeof(*gaps), compare_gaps);
    return gaps[PROBE_INTERRUPTS / 2];
}
