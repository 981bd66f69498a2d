/* The timers that run the BPF program: those of the CPUs, or while they are cheaper, of threads. */
#pragma once

#include "sampler/cpu_timers.h"
#include "sampler/thread_timers.h"
#include "sampler/timer_choice.h"

/* All zeroes is a stopped one. */
struct timers {
    struct timer_state *shared; /* with BPF */
    struct cpu_timers of_cpus;
    struct thread_timers of_threads;
    struct timer_choice choice;
    bool may_use_threads;
    bool threads_are_over; /* they are closed once their events have been read */
    bool missed_events;
    uint64_t cpu_changes; /* as far as the CPUs have been checked */
};

/* Their events wake `epoll`. */
bool timers_start(struct timers *timers, const struct sampler_options *options,
                  struct timer_state *shared, struct timer_programs programs, int epoll,
                  struct error *err);
void timers_stop(struct timers *timers);
void timers_set_period(struct timers *timers, uint64_t period_ns);

/* Starts a timer on each CPU that has come online, or come back, and says if there was one. */
bool timers_cover_cpus(struct timers *timers, bool *added, struct error *err);

/* Call it about once a second. If it is true, call timers_move_to_threads(). */
bool timers_review(struct timers *timers, const struct sampler_counters *counters);

/* Of all the processes that are followed. If it cannot be done, the CPUs keep their timers. */
void timers_move_to_threads(struct timers *timers, const pid_list *pids);
void timers_move_to_cpus(struct timers *timers);

/* For a RECORD_FIRST_TICK. */
void timers_take_first_tick(struct timers *timers, pid_t tid);

/* Call it whenever the loader wakes: it also moves the timers if a new task needs that. */
void timers_read_events(struct timers *timers, const struct sampler_listener *listener);

/* Returns when every sample that was being taken is in the ring buffer. */
void timers_await_samples(const struct timers *timers);

/* For how long a timer's interrupt holds up this CPU. It takes a millisecond to find out. */
uint64_t timers_measure_interrupt_ns(void);
