#include "sampler/cpu_timers.h"

#include <bpf/libbpf.h>
#include <errno.h>

#include "sampler/perf_event.h"

#define EVENT_BUFFER_SIZE 65536

/*
 * Timers in step would have the loader, woken by one CPU's tick, on another CPU at that one's tick
 * far more often than by chance, in place of the thread that it interrupts. So each period is up to
 * 0.2% longer, by multiples of the golden ratio, which sets any two CPUs apart.
 */
static uint64_t period_on(const struct cpu_timers *timers, int cpu)
{
    uint64_t thousandths = timers->in_step ? 0 : (uint64_t)cpu * 619 % 1000;
    return (timers->period_ns + timers->period_ns * thousandths / 1000 / 500) & ~THREAD_TIMER_BIT;
}

static int open_timer(uint64_t period_ns, int cpu)
{
    struct perf_event_attr attributes = event_buffer_attributes(EVENT_BUFFER_SIZE);
    attributes.config = PERF_COUNT_SW_CPU_CLOCK;
    attributes.sample_period = period_ns;
    attributes.disabled = attributes.exclude_idle = true;
    return perf_event_open(&attributes, -1, cpu);
}

static bool watch_faults(struct cpu_timer *timer, int program)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(attributes),
        .config = PERF_COUNT_SW_PAGE_FAULTS,
        .sample_period = 1,
    };
    if (program < 0)
        return true;
    timer->faults = perf_event_open(&attributes, -1, timer->cpu);
    return timer->faults >= 0 && perf_event_attach(timer->faults, program);
}

static bool arm(const struct cpu_timers *timers, struct cpu_timer *timer)
{
    return event_buffer_open(&timer->buffer, timer->fd, EVENT_BUFFER_SIZE, timers->epoll) &&
           perf_event_attach(timer->fd, timers->programs.on_timer) &&
           perf_event_switch(timer->fd, true) && watch_faults(timer, timers->programs.on_fault);
}

static void disarm(struct cpu_timer *timer)
{
    cleanup_close(&timer->faults);
    perf_event_switch(timer->fd, false);
    event_buffer_close(&timer->buffer);
    close(timer->fd);
}

static bool has_timer(const struct cpu_timers *timers, int cpu)
{
    vec_for_each (timer, &timers->list)
        if (timer->cpu == cpu)
            return true;
    return false;
}

static bool start_missing(struct cpu_timers *timers, struct error *err)
{
    for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
        if (has_timer(timers, cpu))
            continue;
        struct cpu_timer timer = {
            .cpu = cpu, .fd = open_timer(period_on(timers, cpu), cpu), .faults = -1};
        if (timer.fd < 0 && errno == ENODEV) /* it is offline */
            continue;
        if (timer.fd < 0 || !arm(timers, &timer)) {
            fail_errno(err, "cannot start a timer on CPU %d", cpu);
            if (err->code == EACCES || err->code == EPERM)
                fail_advise(err, "That takes CAP_PERFMON, or CAP_SYS_ADMIN where "
                                 "kernel.perf_event_paranoid is above 2");
            if (timer.fd >= 0)
                disarm(&timer);
            return false;
        }
        vec_push(&timers->list, timer);
    }
    return true;
}

/* A CPU that goes offline turns its events off for good, and all that shows it is their clock. */
static bool still_runs(const struct cpu_timer *timer)
{
    uint64_t before = perf_event_count(timer->fd);
    return perf_event_count(timer->fd) != before;
}

bool cpu_timers_cover(struct cpu_timers *timers, bool *added, struct error *err)
{
    size_t kept = 0;
    vec_for_each (timer, &timers->list) {
        if (still_runs(timer))
            timers->list.items[kept++] = *timer;
        else
            disarm(timer);
    }
    timers->list.count = kept;
    bool covered = start_missing(timers, err);
    *added = timers->list.count > kept;
    return covered;
}

void cpu_timers_close(struct cpu_timers *timers)
{
    vec_for_each (timer, &timers->list)
        disarm(timer);
    vec_deinit(&timers->list);
}

void cpu_timers_switch(const struct cpu_timers *timers, bool on)
{
    vec_for_each (timer, &timers->list)
        perf_event_switch(timer->fd, on);
}

void cpu_timers_set_period(struct cpu_timers *timers, uint64_t period_ns)
{
    timers->period_ns = period_ns;
    vec_for_each (timer, &timers->list)
        ioctl(timer->fd, PERF_EVENT_IOC_PERIOD, &(uint64_t){period_on(timers, timer->cpu)});
}

void cpu_timers_read_events(struct cpu_timers *timers, const struct sampler_listener *listener)
{
    vec_for_each (timer, &timers->list)
        timers->throttles += event_buffer_read(&timer->buffer, listener);
}

void cpu_timers_await_samples(const struct cpu_timers *timers)
{
    vec_for_each (timer, &timers->list)
        perf_event_count(timer->fd);
}
