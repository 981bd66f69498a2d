/*
 * One timer for each CPU, which runs the BPF program whatever the CPU is doing. The same perf
 * events carry the kernel's mapping and fork events, of every process. If page faults are sampled,
 * each timer has their event beside it.
 */
#pragma once

#include "base/vec.h"
#include "sampler/event_buffer.h"

struct cpu_timer {
    int cpu;
    int fd;
    int faults; /* the CPU's event of page faults, or -1 */
    struct event_buffer buffer;
};

struct timer_programs {
    int on_timer;
    int on_fault; /* or -1 */
};

/* Begin it with the first four members, and zeroes. */
struct cpu_timers {
    struct timer_programs programs;
    int epoll;
    uint64_t period_ns;
    bool in_step; /* wall mode needs one tick from every CPU in each period */

    VEC(struct cpu_timer) list;
    uint64_t throttles; /* how often the kernel paused one for firing too often */
};

/* Starts a timer on each CPU that is online and has none that runs, and says if there was one. */
bool cpu_timers_cover(struct cpu_timers *timers, bool *added, struct error *err);
void cpu_timers_close(struct cpu_timers *timers);

/* While they are off, no events come either. Each then goes on with the rest of its period. */
void cpu_timers_switch(const struct cpu_timers *timers, bool on);
void cpu_timers_set_period(struct cpu_timers *timers, uint64_t period_ns);

void cpu_timers_read_events(struct cpu_timers *timers, const struct sampler_listener *listener);

/* Returns when every sample that was being taken is in the ring buffer. */
void cpu_timers_await_samples(const struct cpu_timers *timers);
