/* The system calls on perf events. Each that fails sets errno. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Of a task or of a CPU; the other is -1. Returns a descriptor, or -1. */
static inline int perf_event_open(struct perf_event_attr *attributes, pid_t tid, int cpu)
{
    return (int)syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static inline bool perf_event_attach(int event, int program)
{
    return ioctl(event, PERF_EVENT_IOC_SET_BPF, program) == 0;
}

/* Turning it off returns only when its CPU has left the program. */
static inline bool perf_event_switch(int event, bool on)
{
    return ioctl(event, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) == 0;
}

/* Zero if it fails. If the event is running, the kernel asks its CPU, between two samples. */
static inline uint64_t perf_event_count(int event)
{
    uint64_t count;
    return read(event, &count, sizeof(count)) == sizeof(count) ? count : 0;
}
