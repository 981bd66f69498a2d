#include "memory/series.h"

#include "base/clock.h"
#include "process/description.h"
#include "process/memory.h"
#include "ruby/gc_counts.h"
#include "ruby/private.h"
#include "walk/ruby_allocator.h"

/* About so many processes that have had no sample are read in a round. They take turns. */
#define IDLE_PER_ROUND 16

struct process_series {
    struct followed_process *process;
    bool was_sampled; /* since its last reading */
    bool has_gc;
    struct gc_reading gc; /* after the last run that is in a batch */
    uint64_t gc_ticks;
    VEC(struct gc_batch) batches;
};

static void destroy(struct process_series *of)
{
    vec_deinit(&of->batches);
    free(of);
}

void memory_series_deinit(struct memory_series *series)
{
    map_for_each (slot, &series->by_serial)
        destroy(slot->pointer);
    map_deinit(&series->by_serial);
}

/* One more than the index of the first bit that is set, or zero. */
static uint8_t first_set(uint32_t reason, const uint32_t *bits, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (reason & bits[i])
            return (uint8_t)(i + 1);
    return 0;
}

static void add_runs(struct process_series *of, struct gc_batch runs, uint64_t each_ns)
{
    if (!runs.runs)
        return;
    runs.pause_ns += runs.runs * each_ns;
    runs.longest_ns = each_ns;
    vec_for_each (batch, &of->batches) {
        if (batch->cause == runs.cause && batch->major_cause == runs.major_cause) {
            gc_batch_add(batch, &runs);
            return;
        }
    }
    vec_push(&of->batches, runs);
}

/* Ruby keeps the reasons of its latest run alone, and one time for all. */
static void add_new_runs(struct process_series *of, const struct gc_reading *gc, uint64_t ticked_ns)
{
    static const uint32_t causes[] = {GC_CAUSE_BITS}, major_causes[] = {GC_MAJOR_CAUSE_BITS};
    uint64_t runs = gc->runs - of->gc.runs, majors = gc->major_runs - of->gc.major_runs;
    bool is_timed = gc->time_ns > of->gc.time_ns;
    uint64_t total_ns = is_timed ? gc->time_ns - of->gc.time_ns : ticked_ns;
    bool is_estimate = !is_timed || runs > 1;

    uint8_t major_cause = first_set(gc->reason, major_causes, ARRAY_SIZE(major_causes));
    bool is_major = majors == runs || (majors && major_cause);
    struct gc_batch latest = {.runs = 1,
                              .pause_ns = total_ns % runs,
                              .cause = first_set(gc->reason, causes, ARRAY_SIZE(causes)),
                              .major_cause = is_major ? major_cause : GC_MINOR,
                              .is_estimate = is_estimate};
    add_runs(of, latest, total_ns / runs);
    add_runs(of, (struct gc_batch){.runs = majors - is_major, .is_estimate = true},
             total_ns / runs);
    add_runs(of,
             (struct gc_batch){
                 .runs = runs - majors - !is_major, .major_cause = GC_MINOR, .is_estimate = true},
             total_ns / runs);
}

static void take_gc(const struct memory_series *series, struct process_series *of,
                    const struct gc_reading *gc, uint64_t gc_ticks)
{
    if (of->has_gc && (gc->runs <= of->gc.runs || gc->major_runs < of->gc.major_runs ||
                       gc->major_runs - of->gc.major_runs > gc->runs - of->gc.runs))
        return;
    if (of->has_gc)
        add_new_runs(of, gc, (gc_ticks - of->gc_ticks) * series->sink->period_ns);
    of->has_gc = true;
    of->gc = *gc;
    of->gc_ticks = gc_ticks;
}

void memory_series_take_gc(const struct memory_series *series, const struct gc_record *record)
{
    struct process_series *of = map_get(&series->by_serial, record->header.serial);
    if (!of || record->gc_ticks < of->gc_ticks)
        return;
    of->was_sampled = true;
    take_gc(series, of, &record->gc, record->gc_ticks);
}

void memory_series_take_sample(const struct memory_series *series, uint64_t serial)
{
    struct process_series *of = map_get(&series->by_serial, serial);
    if (of)
        of->was_sampled = true;
}

static void add_batches(const struct memory_series *series, struct process_series *of,
                        uint64_t time)
{
    vec_for_each (batch, &of->batches) {
        batch->process = followed_profile_id(of->process);
        batch->start_ns = sample_sink_offset(series->sink, time);
        vec_push(&series->sink->profile->gc_batches, *batch);
    }
    of->batches.count = 0;
}

/* The last run before a process sleeps may have no tick after it. */
static void read_collector(const struct memory_series *series, struct process_series *of,
                           struct memory_reading *reading)
{
    const struct ruby ruby = followed_ruby(of->process);
    const struct sampler *sampler = of->process->table->sampler;
    struct gc_reading gc;
    if (!ruby_read_gc(&ruby, &gc))
        return;
    reading->live_objects = ruby_count_live_objects(&ruby);
    reading->gc_runs = gc.runs;
    bool awaits_time = gc.time_ns && gc.time_ns == of->gc.time_ns;
    if (!gc_is_between_runs(&gc) || (of->has_gc && (gc.runs == of->gc.runs || awaits_time)))
        return;
    struct followed followed = sampler->ops->followed(sampler, of->process->pid);
    if (followed.serial == of->process->serial)
        take_gc(series, of, &gc, followed.gc.gc_ticks);
}

static void read_process(const struct memory_series *series, struct process_series *of)
{
    struct followed_process *process = of->process;
    uint64_t now = process->table->now;
    if (process->state != PROCESS_RUBY)
        return;
    of->was_sampled = false;
    struct memory_reading reading = {.start_ns = sample_sink_offset(series->sink, now),
                                     .rss_bytes = proc_resident_bytes(process->pid)};
    read_collector(series, of, &reading);
    add_batches(series, of, now);
    /* A process that is ending has neither its memory nor its collector for long. */
    if (!reading.rss_bytes ||
        (!reading.live_objects && ruby_names_vm(&process->names)->walker.gc.allocated))
        return;
    reading.process = followed_profile_id(process);
    vec_push(&series->sink->profile->readings, reading);
}

/* A fork may be about to run another program, and is then no process of the profile. */
void memory_series_add_process(struct memory_series *series, struct followed_process *process)
{
    struct process_series *of = xcalloc(1, sizeof(*of));
    of->process = process;
    map_put(&series->by_serial, process->serial, of);
    if (process->profile_id)
        read_process(series, of);
}

void memory_series_end_process(struct memory_series *series, struct followed_process *process)
{
    struct process_series *of = map_remove(&series->by_serial, process->serial);
    if (!of)
        return;
    add_batches(series, of, process->end_time);
    destroy(of);
}

void memory_series_read(struct memory_series *series)
{
    uint64_t turns = (series->by_serial.count + IDLE_PER_ROUND - 1) / IDLE_PER_ROUND;
    uint64_t place = series->rounds++;
    map_for_each (slot, &series->by_serial) {
        struct process_series *of = slot->pointer;
        const struct followed_process *process = of->process;
        bool has_turn = place++ % turns == 0;
        bool may_be_spawning =
            !process->profile_id && process->table->now < process->start_time + MAX_SPAWN_NS;
        if ((of->was_sampled || has_turn) && !may_be_spawning)
            read_process(series, of);
    }
}
