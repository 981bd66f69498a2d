#include "sampler/timers.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/clock.h"

#define PAGE 4096UL
#define EVENT_BUFFER_SIZE (16 * PAGE)

struct mmap_event {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t start, length, offset;
    uint32_t major, minor;
    uint64_t inode, inode_generation;
    uint32_t protection, flags;
    char path[PATH_MAX + 16]; /* then padding, and the time as the record's last word */
};

struct fork_event {
    struct perf_event_header header;
    uint32_t pid, parent_pid, tid, parent_tid;
};

/*
 * Timers in step would have the loader, woken by one CPU's tick, on another CPU at that one's tick
 * far more often than by chance, in place of the thread that it interrupts. So each period is up to
 * 0.2% longer, by multiples of the golden ratio, which sets any two CPUs apart.
 */
static uint64_t period_on(const struct timers *timers, int cpu)
{
    uint64_t thousandths = timers->in_step ? 0 : (uint64_t)cpu * 619 % 1000;
    return timers->period_ns + timers->period_ns * thousandths / 1000 / 500;
}

static int open_timer(uint64_t period_ns, int cpu)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(attributes),
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = period_ns,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
        .disabled = true,
        .exclude_idle = true,
        .mmap = true,
        .mmap2 = true,
        .task = true,
        .sample_type = PERF_SAMPLE_TIME,
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        .watermark = true,
        .wakeup_watermark = EVENT_BUFFER_SIZE / 2,
    };
    return (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool arm(struct timer *timer, int program, int epoll)
{
    void *buffer =
        mmap(NULL, PAGE + EVENT_BUFFER_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, timer->fd, 0);
    if (buffer == MAP_FAILED)
        return false;
    timer->buffer = buffer;
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    return epoll_ctl(epoll, EPOLL_CTL_ADD, timer->fd, &event) == 0 &&
           ioctl(timer->fd, PERF_EVENT_IOC_SET_BPF, program) == 0 &&
           ioctl(timer->fd, PERF_EVENT_IOC_ENABLE, 0) == 0;
}

static bool watch_faults(struct timer *timer, int program)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(attributes),
        .config = PERF_COUNT_SW_PAGE_FAULTS,
        .sample_period = 1,
    };
    if (program < 0)
        return true;
    timer->faults =
        (int)syscall(SYS_perf_event_open, &attributes, -1, timer->cpu, -1, PERF_FLAG_FD_CLOEXEC);
    return timer->faults >= 0 && ioctl(timer->faults, PERF_EVENT_IOC_SET_BPF, program) == 0;
}

static void disarm(struct timer *timer)
{
    cleanup_close(&timer->faults);
    /* This returns only when the CPU has left the program. */
    ioctl(timer->fd, PERF_EVENT_IOC_DISABLE, 0);
    if (timer->buffer)
        munmap(timer->buffer, PAGE + EVENT_BUFFER_SIZE);
    close(timer->fd);
}

static bool has_timer(const struct timers *timers, int cpu)
{
    vec_for_each (timer, &timers->list)
        if (timer->cpu == cpu)
            return true;
    return false;
}

static bool start_missing(struct timers *timers, struct error *err)
{
    for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
        if (has_timer(timers, cpu))
            continue;
        struct timer timer = {
            .cpu = cpu, .fd = open_timer(period_on(timers, cpu), cpu), .faults = -1};
        if (timer.fd < 0 && errno == ENODEV) /* it is offline */
            continue;
        if (timer.fd < 0 || !arm(&timer, timers->programs.on_timer, timers->epoll) ||
            !watch_faults(&timer, timers->programs.on_fault)) {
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

bool timers_start(struct timers *timers, const struct sampler_options *options,
                  struct timer_programs programs, int epoll, struct error *err)
{
    *timers = (struct timers){
        .period_ns = NS_PER_S / options->rate,
        .in_step = options->wall,
        .programs = programs,
        .epoll = epoll,
    };
    if (start_missing(timers, err))
        return true;
    timers_stop(timers);
    return false;
}

void timers_stop(struct timers *timers)
{
    vec_for_each (timer, &timers->list)
        disarm(timer);
    vec_deinit(&timers->list);
    timers->period_ns = 0;
}

/* How long it has been enabled. The kernel asks the timer's CPU, which answers between samples. */
static bool read_clock(const struct timer *timer, uint64_t *enabled_ns)
{
    struct {
        uint64_t count, enabled_ns;
    } reading;
    if (read(timer->fd, &reading, sizeof(reading)) != sizeof(reading))
        return false;
    *enabled_ns = reading.enabled_ns;
    return true;
}

void timers_await_samples(const struct timers *timers)
{
    uint64_t ignored;
    vec_for_each (timer, &timers->list)
        read_clock(timer, &ignored);
}

/* A CPU that goes offline turns its events off for good, and all that shows it is their clock. */
static bool still_runs(struct timer *timer)
{
    uint64_t before = timer->enabled_ns;
    return read_clock(timer, &timer->enabled_ns) && timer->enabled_ns != before;
}

bool timers_cover_cpus(struct timers *timers, bool *added, struct error *err)
{
    size_t kept = 0;
    vec_for_each (timer, &timers->list) {
        if (still_runs(timer))
            timers->list.items[kept++] = *timer;
        else
            disarm(timer);
    }
    timers->list.count = kept;
    bool covered = !timers->period_ns || start_missing(timers, err);
    *added = timers->list.count > kept;
    return covered;
}

void timers_set_period(struct timers *timers, uint64_t period_ns)
{
    timers->period_ns = period_ns;
    vec_for_each (timer, &timers->list)
        ioctl(timer->fd, PERF_EVENT_IOC_PERIOD, &(uint64_t){period_on(timers, timer->cpu)});
}

static void copy_wrapped(void *into, const uint8_t *data, uint64_t position, size_t size)
{
    size_t offset = position % EVENT_BUFFER_SIZE;
    size_t first = size < EVENT_BUFFER_SIZE - offset ? size : EVENT_BUFFER_SIZE - offset;
    memcpy(into, data + offset, first);
    memcpy((uint8_t *)into + first, data, size - first);
}

static void deliver(const struct mmap_event *event, const struct sampler_listener *listener)
{
    struct mapping mapping = {
        .start = event->start,
        .end = event->start + event->length,
        .offset = event->offset,
        .device = makedev(event->major, event->minor),
        .inode = event->inode,
        .path = strcmp(event->path, "//anon") == 0 ? "" : event->path,
    };
    memcpy(&mapping.time, (const char *)event + event->header.size - sizeof(mapping.time),
           sizeof(mapping.time));
    listener->mapped(listener->context, (pid_t)event->pid, &mapping);
}

void timers_read_events(struct timers *timers, const struct sampler_listener *listener)
{
    vec_for_each (timer, &timers->list) {
        struct perf_event_mmap_page *control = timer->buffer;
        const uint8_t *data = (const uint8_t *)timer->buffer + PAGE;
        uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
        struct mmap_event event;
        /* The kernel reports a loss only with the next event that fits. */
        if (head - control->data_tail > EVENT_BUFFER_SIZE - sizeof(event))
            listener->mapped(listener->context, 0, NULL);
        for (uint64_t tail = control->data_tail; tail != head; tail += event.header.size) {
            copy_wrapped(&event.header, data, tail, sizeof(event.header));
            if (event.header.type == PERF_RECORD_LOST) {
                listener->mapped(listener->context, 0, NULL);
            } else if (event.header.type == PERF_RECORD_MMAP2 &&
                       event.header.size <= sizeof(event)) {
                copy_wrapped(&event, data, tail, event.header.size);
                deliver(&event, listener);
            } else if (event.header.type == PERF_RECORD_THROTTLE) {
                timers->throttles++;
            } else if (event.header.type == PERF_RECORD_FORK) {
                struct fork_event task;
                copy_wrapped(&task, data, tail, sizeof(task));
                if (task.pid == task.tid)
                    listener->forked(listener->context, (pid_t)task.parent_pid, (pid_t)task.pid);
            }
        }
        __atomic_store_n(&control->data_tail, head, __ATOMIC_RELEASE);
    }
}
