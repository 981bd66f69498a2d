/*
 * One timer for each thread, which runs only while that does, and beside it an event that tells of
 * the code that the thread maps.
 *
 * A timer first fires after a whole period, which would leave every thread half a period short and
 * one that runs less unseen. So each thread begins with a timer of a random part of the period,
 * which is replaced after its first tick. bpf/thread_clock.h passes over any further ones.
 *
 * A new thread or process inherits the timer, but not the other event.
 */
#pragma once

#include "base/vec.h"
#include "proc/proc.h"
#include "sampler/event_buffer.h"

struct thread_timer {
    pid_t tid;
    int fd;
    bool is_first;
    int events;
    struct event_buffer buffer;
};

/* Begin it with the first two members, and zeroes. */
struct thread_timers {
    int program;
    int epoll;

    uint64_t period_ns;
    uint64_t random;
    VEC(struct thread_timer) list;
};

/* Whether the kernel would leave them alone at this period. It would not tell if it did not. */
bool thread_timers_are_allowed(uint64_t period_ns);

/* Each is false if some thread that lives is left without a timer. Close them then. */
bool thread_timers_open(struct thread_timers *timers, const pid_list *pids, uint64_t period_ns);
bool thread_timers_set_period(struct thread_timers *timers, uint64_t period_ns);
bool thread_timers_take_first_tick(struct thread_timers *timers, pid_t tid);

void thread_timers_close(struct thread_timers *timers);
void thread_timers_read_events(const struct thread_timers *timers,
                               const struct sampler_listener *listener);

/* Returns when every sample that was being taken is in the ring buffer. */
void thread_timers_await_samples(const struct thread_timers *timers);
