/*
 * Decides when a breakpoint is on, so that it traps at a given rate for each second of CPU time.
 *
 * Time is cut into *cycles*, and a cycle into equal slots. One slot, drawn at random, is the
 * cycle's *window*. So every moment has a known chance to be seen, whatever was learnt from earlier
 * cycles.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Begin it with the first two members, and zeroes; then call windows_plan(). */
struct windows {
    uint32_t rate;
    uint64_t random;

    /* The window that is open, or else the next. */
    uint64_t opens_ns;
    uint64_t length_ns;
    uint64_t opened_ns; /* zero until it has been */
    uint64_t slots;
    uint64_t cycle_ends_ns;
    uint64_t cycle_cpu_ns; /* that the cycle is meant to span */

    /* For the caller to add to, since the last plan. */
    uint64_t traps;
    uint64_t cpu_ns;

    /* Sums in which the past fades. */
    uint64_t planned_ns;
    double refills, refills_cpu_ns;
    double recent_cpu_ns, recent_ns;
};

/* After a window, or in place of the next. Each switch takes `switch_ns` of the loader's time. */
void windows_plan(struct windows *windows, uint64_t now, uint64_t switch_ns);

/* Whether the target has become so much busier that the plan should be given up. */
bool windows_are_outdated(const struct windows *windows);

/* When the window should open, or close if it is open. */
uint64_t windows_due_ns(const struct windows *windows);

/*
 * How many refills each one in the open window stands for, if that ends now. For `stalled_ns` of
 * it, the process was held up by its traps and allocated nothing.
 */
double windows_factor(const struct windows *windows, uint64_t now, uint64_t stalled_ns);

/* A number below `limit`. */
uint64_t windows_draw(struct windows *windows, uint64_t limit);
