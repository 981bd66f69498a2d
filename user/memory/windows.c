#include "memory/windows.h"

#include <math.h>

#include "base/nanoseconds.h"
#include "hash.h"

/* Refills in one window are alike, so few are best. But each window wakes the loader twice. */
#define TRAPS_PER_WINDOW 6

/* The loader cannot keep shorter times. */
#define MIN_WINDOW_NS (250 * NS_PER_US)
#define MIN_CYCLE_NS (5 * NS_PER_MS)
#define MAX_CYCLE_NS (4 * NS_PER_S)

/* Switching takes at most this part of a cycle's CPU time. */
#define CYCLE_PER_SWITCH 1000

/*
 * The rate of refills is that of about this much CPU time, or of so many cycles if they are longer.
 * Less than a tick is never known.
 */
#define REFILL_MEMORY_NS (400.0 * NS_PER_MS)
#define REFILL_MEMORY_CYCLES 8.0
#define MIN_KNOWN_CPU_NS (10.0 * NS_PER_MS)
#define RECENT_DECAY 0.75

#define OUTDATED_CYCLES 4
#define FRACTIONS 1024

uint64_t windows_draw(struct windows *windows, uint64_t limit)
{
    windows->random = hash_mix(windows->random, limit) + 1;
    return (windows->random >> 8) % limit;
}

/*
 * At a high rate, a single tick brings the CPU time of several cycles. So a short cycle is always
 * kept: its window would be given up more often in code that happens to wake the loader.
 */
bool windows_are_outdated(const struct windows *windows)
{
    bool is_long = windows->slots * windows->length_ns > OUTDATED_CYCLES * MIN_CYCLE_NS;
    return (is_long && windows->cpu_ns > OUTDATED_CYCLES * windows->cycle_cpu_ns) ||
           (windows->slots == 1 && windows->traps > OUTDATED_CYCLES * TRAPS_PER_WINDOW);
}

static void learn(struct windows *windows, uint64_t now, bool is_outdated)
{
    double memory_ns = fmax(REFILL_MEMORY_NS, REFILL_MEMORY_CYCLES * (double)windows->cycle_cpu_ns);
    double cpu_ns = (double)windows->cpu_ns, kept = exp(-cpu_ns / memory_ns);
    windows->refills = windows->refills * kept + (double)(windows->traps * windows->slots);
    windows->refills_cpu_ns = windows->refills_cpu_ns * kept + cpu_ns;
    windows->recent_cpu_ns = windows->recent_cpu_ns * RECENT_DECAY + cpu_ns;
    windows->recent_ns = windows->recent_ns * RECENT_DECAY + (double)(now - windows->planned_ns);
    if (is_outdated)
        windows->recent_cpu_ns = windows->recent_ns = (double)windows->cycle_cpu_ns;
    windows->planned_ns = now;
    windows->traps = windows->cpu_ns = 0;
}

void windows_plan(struct windows *windows, uint64_t now, uint64_t switch_ns)
{
    bool is_outdated = !windows->slots || windows_are_outdated(windows);
    windows->cycle_cpu_ns = (uint64_t)fmax((double)(TRAPS_PER_WINDOW * NS_PER_S) / windows->rate,
                                           (double)(CYCLE_PER_SWITCH * switch_ns));
    bool is_whole = !is_outdated && windows->opened_ns && now >= windows_due_ns(windows);
    learn(windows, now, is_outdated);

    double refills_per_second =
        windows->refills / fmax(windows->refills_cpu_ns, MIN_KNOWN_CPU_NS) * NS_PER_S;
    double fraction = (double)windows_draw(windows, FRACTIONS) / FRACTIONS;
    windows->slots = (uint64_t)fmax(1, refills_per_second / windows->rate + fraction);

    double cycle_ns =
        (double)windows->cycle_cpu_ns * windows->recent_ns / fmax(windows->recent_cpu_ns, 1);
    cycle_ns = fmin(fmax(cycle_ns, MIN_CYCLE_NS), MAX_CYCLE_NS);
    windows->length_ns = (uint64_t)fmax(cycle_ns / (double)windows->slots, MIN_WINDOW_NS);

    /* A window that was cut short takes the rest of its cycle with it. */
    uint64_t begins_ns = is_whole && windows->cycle_ends_ns > now ? windows->cycle_ends_ns : now;
    windows->opens_ns = begins_ns + windows_draw(windows, windows->slots) * windows->length_ns;
    windows->cycle_ends_ns = begins_ns + windows->slots * windows->length_ns;
    windows->opened_ns = 0;
}

uint64_t windows_due_ns(const struct windows *windows)
{
    return windows->opened_ns ? windows->opened_ns + windows->length_ns : windows->opens_ns;
}

double windows_factor(const struct windows *windows, uint64_t now, uint64_t stalled_ns)
{
    double open_ns = fmax((double)(now - windows->opened_ns), 1);
    double running_ns = fmax(open_ns - (double)stalled_ns, open_ns / 4);
    return 1 +
           (double)(windows->slots - 1) * fmin((double)windows->length_ns, open_ns) / running_ns;
}
