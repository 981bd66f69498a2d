/*
 * One timer for each CPU, which runs the BPF program whatever the CPU is doing. Timers inherited by
 * each task would lose every child's last partial period, which is most of a short job. The same
 * perf events carry the kernel's mapping and fork events. If page faults are sampled, each timer
 * has their event beside it.
 */
#pragma once

#include "base/vec.h"
#include "sampler/sampler.h"

struct timer {
    int cpu;
    int fd;
    int faults; /* the CPU's event of page faults, or -1 */
    void *buffer;
    uint64_t enabled_ns; /* as last read */
};

struct timer_programs {
    int on_timer;
    int on_fault; /* or -1 */
};

/* All zeroes is a stopped one. */
struct timers {
    VEC(struct timer) list;
    uint64_t period_ns;
    bool in_step; /* wall mode needs one tick from every CPU in each period */
    struct timer_programs programs;
    int epoll;
    uint64_t throttles; /* how often the kernel paused one for firing too often */
};

/* Each timer joins `epoll`, which it wakes when its buffer of events is half full. */
bool timers_start(struct timers *timers, const struct sampler_options *options,
                  struct timer_programs programs, int epoll, struct error *err);
void timers_stop(struct timers *timers);
void timers_set_period(struct timers *timers, uint64_t period_ns);

/* Starts a timer on each CPU that has come online, or come back, and says if there was one. */
bool timers_cover_cpus(struct timers *timers, bool *added, struct error *err);

void timers_read_events(struct timers *timers, const struct sampler_listener *listener);

/* Returns when every sample that was being taken is in the ring buffer. */
void timers_await_samples(const struct timers *timers);
