#include "sampler/thread_timers.h"

#include <errno.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "proc/sysctl.h"
#include "sampler/perf_event.h"

#define EVENT_BUFFER_SIZE 16384
#define MAX_THREADS 512

/* Each thread takes two descriptors, and most are needed for other things. */
#define DESCRIPTORS_PER_THREAD 16

/* A first timer goes on firing for as long as the loader is held up. */
#define MIN_FIRST_PERIOD_NS (250 * NS_PER_US)

bool thread_timers_are_allowed(uint64_t period_ns)
{
    uint64_t shortest_ns = period_ns < MIN_FIRST_PERIOD_NS ? period_ns : MIN_FIRST_PERIOD_NS;
    return (uint64_t)kernel_setting("perf_event_max_sample_rate", 0) >= 2 * NS_PER_S / shortest_ns;
}

/* Replaces the timer that it has, if any. */
static bool start(const struct thread_timers *timers, struct thread_timer *timer,
                  uint64_t period_ns)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(attributes),
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = period_ns | THREAD_TIMER_BIT,
        .disabled = true,
        .inherit = true,
    };
    AUTO_CLOSE int old = timer->fd;
    timer->is_first = attributes.sample_period < timers->period_ns;
    timer->fd = perf_event_open(&attributes, timer->tid, -1);
    if (timer->fd < 0)
        return errno == ESRCH;
    if (old >= 0)
        perf_event_switch(old, false);
    return perf_event_attach(timer->fd, timers->program) && perf_event_switch(timer->fd, true);
}

bool thread_timers_set_period(struct thread_timers *timers, uint64_t period_ns)
{
    timers->period_ns = period_ns;
    vec_for_each (timer, &timers->list) {
        timers->random = hash_mix(timers->random, monotonic_ns());
        uint64_t first_ns = timers->random % period_ns;
        first_ns = first_ns < MIN_FIRST_PERIOD_NS ? MIN_FIRST_PERIOD_NS : first_ns;
        if (!start(timers, timer, first_ns < period_ns ? first_ns : period_ns))
            return false;
    }
    return true;
}

static bool add_thread(struct thread_timers *timers, pid_t tid)
{
    struct perf_event_attr attributes = event_buffer_attributes(EVENT_BUFFER_SIZE);
    struct thread_timer timer = {tid, .fd = -1, .events = perf_event_open(&attributes, tid, -1)};
    if (timer.events < 0)
        return errno == ESRCH;
    bool is_open = event_buffer_open(&timer.buffer, timer.events, EVENT_BUFFER_SIZE, timers->epoll);
    vec_push(&timers->list, timer);
    return is_open;
}

bool thread_timers_open(struct thread_timers *timers, const pid_list *pids, uint64_t period_ns)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    pid_list tids = {0};
    bool is_whole = true;
    vec_for_each (pid, pids)
        is_whole = is_whole && proc_list_tasks(*pid, &tids) && tids.count <= MAX_THREADS &&
                   tids.count * DESCRIPTORS_PER_THREAD <= files.rlim_cur;
    vec_for_each (tid, &tids)
        is_whole = is_whole && add_thread(timers, *tid);
    vec_deinit(&tids);
    return is_whole && thread_timers_set_period(timers, period_ns);
}

bool thread_timers_take_first_tick(struct thread_timers *timers, pid_t tid)
{
    vec_for_each (timer, &timers->list)
        if (timer->tid == tid && timer->is_first)
            return start(timers, timer, timers->period_ns);
    return true;
}

void thread_timers_close(struct thread_timers *timers)
{
    vec_for_each (timer, &timers->list) {
        perf_event_switch(timer->fd, false);
        cleanup_close(&timer->fd);
        event_buffer_close(&timer->buffer);
        close(timer->events);
    }
    vec_deinit(&timers->list);
}

void thread_timers_read_events(const struct thread_timers *timers,
                               const struct sampler_listener *listener)
{
    vec_for_each (timer, &timers->list)
        event_buffer_read(&timer->buffer, listener);
}

void thread_timers_await_samples(const struct thread_timers *timers)
{
    vec_for_each (timer, &timers->list)
        perf_event_count(timer->fd);
}
