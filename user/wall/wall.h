/*
 * Wall mode. The timers sample the threads that are on a CPU, as in cpu mode. Just after they fire,
 * the loader accounts for all the others from the VM's own state. A thread whose task has not
 * stirred since the last tick is not read again, so waiting costs next to nothing.
 */
#pragma once

#include "naming/namer.h"
#include "ruby/observer.h"
#include "wall/idle_sleep.h"

/* All zeroes in cpu mode, where each function here does nothing. */
struct wall {
    struct ruby_observer *observer;
    uint8_t *tasks;      /* see task_states.h */
    uint64_t origin_ns;  /* tick N ends N periods after this */
    uint64_t tick;       /* the last one at which threads were looked at */
    uint64_t threads;    /* how many have been accounted for */
    uint64_t lost;       /* samples that found the ring buffer full, as far as is known */
    uint64_t lost_until; /* the tick at which that last grew */
    struct idle_sleep idle_sleep;
};

/* Call it as soon as the timers have started, for the ticks to follow theirs. */
void wall_start(struct recorder *recorder);
void wall_deinit(struct wall *wall);

/* The last tick that had ended at that time. */
uint64_t wall_tick_at(const struct recorder *recorder, uint64_t time);

/* How long the recorder may sleep, if no longer than `timeout_ns`. */
uint64_t wall_timeout(const struct recorder *recorder, uint64_t timeout_ns);

/* Looks at the threads, if a tick has passed. The timers' samples must have been taken in. */
void wall_step(struct recorder *recorder);

/*
 * Takes a timer's sample, unless it is of a thread that has no account. Without a `named`, it
 * only sets a tick aside for the caller.
 */
bool wall_take_sample(struct recorder *recorder, struct followed_process *followed,
                      const struct sample_record *record, const struct named_sample *named);

/* Closes the ledgers of a process that has ended. */
void wall_close(struct recorder *recorder, struct followed_process *followed);

/* Adds all that is pending to the profile. With `forget`, it also lets go of the profile's ids. */
void wall_flush(struct recorder *recorder, bool forget);
