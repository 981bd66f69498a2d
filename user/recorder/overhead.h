/*
 * Keeps rbpf's own cost under a ceiling, by halving the rate as often as that takes. The cost is a
 * share of the CPU time that is sampled, or of one CPU if that is more.
 */
#pragma once

#include <stdint.h>

/* Totals so far. */
struct overhead_reading {
    uint64_t time_ns;
    uint64_t sampled_ns;
    uint64_t kernel_ns; /* of the BPF programs, and their interrupts */
    uint64_t loader_ns;
};

/* Begin it with the first three members, and zeroes. */
struct overhead {
    double ceiling; /* as a fraction */
    uint32_t rate;  /* that was asked for */
    struct overhead_reading last;

    uint32_t halvings;
    double loader_share; /* a moving average */
    double calm_share;   /* the highest of the time since the rate could first have been raised */
    uint64_t calm_ns;
};

/* The time from one reading to the next: at most a second. */
uint64_t overhead_window_ns(const struct overhead *overhead);

/* Sets `halvings`. */
void overhead_review(struct overhead *overhead, struct overhead_reading now);
