/*
 * Lets the loader sleep through wall mode's ticks while every thread does. The tasks are marked as
 * watched, and BPF sends a RECORD_WAKE when the first of them is woken.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct recorder;

struct idle_sleep {
    unsigned quiet_looks; /* in a row */
    bool is_on;
};

/* Call it after each look at the threads, with whether none of them had stirred. */
void idle_sleep_consider(struct recorder *recorder, bool was_quiet);

/* No watched task was woken before `time`, so the ticks before that one count as looked at. */
void idle_sleep_pass(struct recorder *recorder, uint64_t time);

/* Ends it. Nothing has happened before `time`, so the ticks up to then count as looked at. */
void idle_sleep_end(struct recorder *recorder, uint64_t time);
