#include "naming/runs.h"

#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "profile/profile.h"

#define RUNS_OF_FIBER 8
#define MAX_RECENT_FIBERS 4096

struct seen_run {
    uint64_t objects;
    uint64_t identity;
    uint64_t time; /* these two are of its latest sample */
    uint32_t gc_stamp;
    bool is_of_fork;   /* only a fork of this process has been seen in it */
    uint64_t end_time; /* of the first sample after it, or zero */
};

struct fiber_runs {
    uint64_t first_time;
    struct seen_run runs[RUNS_OF_FIBER];
};

void run_table_deinit(struct run_table *table)
{
    map_deinit_and_free(&table->recent);
    map_deinit_and_free(&table->older);
}

static uint64_t key_of(uint64_t serial, const struct sample_record *record)
{
    return hash_mix(serial, record->fiber);
}

static struct fiber_runs *find_or_add(struct run_table *table, uint64_t serial,
                                      const struct sample_record *record)
{
    uint64_t key = key_of(serial, record);
    struct fiber_runs *fiber = map_get(&table->recent, key);
    if (fiber)
        return fiber;
    fiber = map_remove(&table->older, key) ?: xcalloc(1, sizeof(*fiber));
    if (table->recent.count == MAX_RECENT_FIBERS) {
        map_deinit_and_free(&table->older);
        table->older = table->recent;
        table->recent = (struct map){0};
    }
    map_put(&table->recent, key, fiber);
    fiber->first_time = fiber->first_time ?: record->time;
    return fiber;
}

/* They follow one another, which stores well, from a start that no other recording has. */
static uint64_t next_identity(struct run_table *table)
{
    if (!table->last_identity)
        table->last_identity = hash_pair(clock_ns(CLOCK_REALTIME), (uint64_t)getpid());
    return ++table->last_identity % (1ULL << RUN_IDENTITY_BITS);
}

static struct seen_run *find_or_oldest(struct fiber_runs *fiber, uint64_t objects)
{
    struct seen_run *oldest = fiber->runs;
    for (struct seen_run *run = fiber->runs; run < fiber->runs + RUNS_OF_FIBER; run++) {
        if (run->objects == objects)
            return run;
        oldest = run->time < oldest->time ? run : oldest;
    }
    return oldest;
}

static struct seen_run seen_now(const struct sample_record *record, uint64_t objects,
                                uint64_t identity)
{
    return (struct seen_run){objects, identity, record->time, .gc_stamp = record->gc_stamp};
}

/*
 * For a run in a fork's first sample. The parent may not have been seen in it yet, so it is left
 * there. But no other fork may take it: workers that do the same come by the same addresses.
 */
static uint64_t inherit(struct run_table *table, const struct sample_record *record,
                        struct fork_origin origin, uint64_t objects)
{
    struct seen_run *run = find_or_oldest(find_or_add(table, origin.parent, record), objects);
    if (run->objects != objects || run->is_of_fork ||
        (run->end_time && run->end_time < origin.time)) {
        *run = seen_now(record, objects, next_identity(table));
        run->is_of_fork = true;
    }
    run->time = record->time > run->time ? record->time : run->time;
    return run->identity;
}

/* Samples of a fiber may come a little out of order, from two CPUs or from the loader. */
uint64_t run_table_identify(struct run_table *table, const struct sample_record *record,
                            struct fork_origin origin, uint64_t objects)
{
    struct fiber_runs *fiber = find_or_add(table, record->header.serial, record);
    struct seen_run *run = find_or_oldest(fiber, objects);
    bool is_known = run->objects == objects;
    run->is_of_fork = false;
    if (is_known && record->time <= run->time)
        return run->identity;
    uint64_t identity = run->identity;
    /* The thread that forked is the fork's main one. */
    if (origin.parent && record->tid == record->header.pid && record->time == fiber->first_time)
        identity = inherit(table, record, origin, objects);
    else if (!is_known || (run->end_time && run->gc_stamp != record->gc_stamp))
        identity = next_identity(table);
    *run = seen_now(record, objects, identity);
    return identity;
}

void run_table_end_others(struct run_table *table, const struct sample_record *record)
{
    uint64_t key = key_of(record->header.serial, record);
    struct fiber_runs *fiber = map_get(&table->recent, key) ?: map_get(&table->older, key);
    for (size_t i = 0; fiber && i < RUNS_OF_FIBER; i++)
        if (!fiber->runs[i].end_time && fiber->runs[i].time < record->time)
            fiber->runs[i].end_time = record->time;
}
