#include "analysis/trends.h"

#include <math.h>

#include "base/compare.h"
#include "base/keyed.h"
#include "base/nanoseconds.h"
#include "hash.h"

/* A slope over less than this says nothing. */
#define MIN_SLOPE_NS (NS_PER_S / 2)

void trends_deinit(struct trends *trends)
{
    vec_for_each (trend, &trends->processes)
        process_deinit(&trend->process);
    vec_deinit(&trends->processes);
    map_deinit(&trends->index);
}

void trends_add_reading(struct trends *trends, const struct profile *profile,
                        const struct memory_reading *reading)
{
    const struct process *process = &profile->processes.items[reading->process];
    struct trend *trend =
        vec_keyed(&trends->processes, &trends->index, hash_pair(process->pid, process->identity),
                  (struct trend){.first = *reading});
    process_deinit(&trend->process);
    trend->process = process_copy(process);
    trend->last = *reading;
    double seconds = (double)(reading->start_ns - trend->first.start_ns) / NS_PER_S;
    double bytes = (double)reading->rss_bytes - (double)trend->first.rss_bytes;
    trend->count++;
    trend->seconds += seconds;
    trend->bytes += bytes;
    trend->seconds_squared += seconds * seconds;
    trend->seconds_by_bytes += seconds * bytes;
}

void trends_add_gc(struct trends *trends, const struct gc_batch *batch)
{
    gc_batch_add(&trends->gc[batch->major_cause][batch->cause], batch);
}

static int compare_readings(const void *first, const void *second)
{
    const struct memory_reading *a = *(const struct memory_reading *const *)first;
    const struct memory_reading *b = *(const struct memory_reading *const *)second;
    return compare_numbers(a->start_ns, b->start_ns) ?: compare_numbers((uintptr_t)a, (uintptr_t)b);
}

reading_order readings_in_order(const struct view *view)
{
    reading_order order = {0};
    vec_for_each (reading, &view->profile->readings)
        if (view_has_reading(view, reading->process, reading->start_ns))
            vec_push(&order, reading);
    vec_sort(&order, compare_readings);
    return order;
}

void trends_add_view(struct trends *trends, const struct view *view)
{
    reading_order order = readings_in_order(view);
    vec_for_each (reading, &order)
        trends_add_reading(trends, view->profile, *reading);
    vec_deinit(&order);
    vec_for_each (batch, &view->profile->gc_batches)
        if (view_has_reading(view, batch->process, batch->start_ns))
            trends_add_gc(trends, batch);
}

static int compare_growth(const void *first, const void *second)
{
    const struct trend *a = first, *b = second;
    return compare_numbers(b->last.rss_bytes + a->first.rss_bytes,
                           a->last.rss_bytes + b->first.rss_bytes)
               ?: compare_numbers(a->process.pid, b->process.pid);
}

void trends_rank(struct trends *trends)
{
    vec_sort(&trends->processes, compare_growth);
}

double trend_slope(const struct trend *trend)
{
    if (trend->last.start_ns - trend->first.start_ns < MIN_SLOPE_NS)
        return NAN;
    return (trend->count * trend->seconds_by_bytes - trend->seconds * trend->bytes) /
           (trend->count * trend->seconds_squared - trend->seconds * trend->seconds);
}

struct trend_sum trends_sum(const struct trends *trends)
{
    struct trend_sum sum = {.slope = NAN};
    vec_for_each (trend, &trends->processes) {
        sum.last_objects += trend->last.live_objects;
        if (isfinite(trend_slope(trend)))
            sum.slope = (isnan(sum.slope) ? 0 : sum.slope) + trend_slope(trend);
    }
    for (enum gc_major_cause major = 0; major < GC_MAJOR_CAUSE_COUNT; major++) {
        for (enum gc_cause cause = 0; cause < GC_CAUSE_COUNT; cause++) {
            gc_batch_add(major == GC_MINOR ? &sum.minor : &sum.major, &trends->gc[major][cause]);
            gc_batch_add(&sum.all, &trends->gc[major][cause]);
        }
    }
    return sum;
}
