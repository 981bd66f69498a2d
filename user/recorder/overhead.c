#include "recorder/overhead.h"

#include <math.h>
#include <stdbool.h>

#include "base/nanoseconds.h"

#define PERIODS_PER_REVIEW 100

/* The loader works in bursts, as when it meets a library, and does not hold up the target. */
#define LOADER_MEMORY_NS (4.0 * NS_PER_S)

/* The rate is raised after so long, if the cost would then be within this part of the ceiling. */
#define CALM_NS NS_PER_S
#define HEADROOM 0.8

uint64_t overhead_window_ns(const struct overhead *overhead)
{
    uint64_t window_ns = (PERIODS_PER_REVIEW * NS_PER_S / overhead->rate) << overhead->halvings;
    return window_ns < NS_PER_S ? window_ns : NS_PER_S;
}

static double read_share(struct overhead *overhead, const struct overhead_reading *now)
{
    const struct overhead_reading *last = &overhead->last;
    double elapsed_ns = (double)(now->time_ns - last->time_ns);
    double whole_ns = fmax(elapsed_ns, (double)(now->sampled_ns - last->sampled_ns));
    double loader = (double)(now->loader_ns - last->loader_ns) / whole_ns;
    overhead->loader_share =
        loader + (overhead->loader_share - loader) * exp(-elapsed_ns / LOADER_MEMORY_NS);
    return overhead->loader_share + (double)(now->kernel_ns - last->kernel_ns) / whole_ns;
}

void overhead_review(struct overhead *overhead, struct overhead_reading now)
{
    double share = read_share(overhead, &now);
    bool is_calm = 2 * share <= HEADROOM * overhead->ceiling;
    overhead->calm_ns = is_calm ? overhead->calm_ns + now.time_ns - overhead->last.time_ns : 0;
    overhead->calm_share = is_calm ? fmax(overhead->calm_share, share) : 0;
    overhead->last = now;

    while (share > overhead->ceiling && overhead->rate >> overhead->halvings > 1) {
        overhead->halvings++;
        overhead->loader_share /= 2;
        share /= 2;
    }
    if (overhead->calm_ns < CALM_NS)
        return;
    while (overhead->halvings && 2 * overhead->calm_share <= HEADROOM * overhead->ceiling) {
        overhead->halvings--;
        overhead->loader_share *= 2;
        overhead->calm_share *= 2;
    }
    overhead->calm_ns = 0;
    overhead->calm_share = 0;
}
