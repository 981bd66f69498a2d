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
    bool has_ended;
};

struct fiber_runs {
    struct seen_run runs[RUNS_OF_FIBER];
};

void run_table_deinit(struct run_table *table)
{
    map_deinit_and_free(&table->recent);
    map_deinit_and_free(&table->older);
}

static uint64_t key_of(const struct sample_record *record)
{
    return hash_mix(record->header.serial, record->fiber);
}

static struct fiber_runs *find_or_add(struct run_table *table, uint64_t key)
{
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
    return fiber;
}

/* They follow one another, which stores well, from a start that no other recording has. */
static uint64_t next_identity(struct run_table *table)
{
    if (!table->last_identity)
        table->last_identity = hash_mix(hash_mix(0, clock_ns(CLOCK_REALTIME)), (uint64_t)getpid());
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

/* Samples of a fiber may come a little out of order, from two CPUs or from the loader. */
uint64_t run_table_identify(struct run_table *table, const struct sample_record *record,
                            uint64_t objects)
{
    struct seen_run *run = find_or_oldest(find_or_add(table, key_of(record)), objects);
    if (run->objects == objects && record->time <= run->time)
        return run->identity;
    if (run->objects != objects || (run->has_ended && run->gc_stamp != record->gc_stamp))
        run->identity = next_identity(table);
    *run = (struct seen_run){objects, run->identity, record->time, record->gc_stamp, false};
    return run->identity;
}

void run_table_end_others(struct run_table *table, const struct sample_record *record)
{
    uint64_t key = key_of(record);
    struct fiber_runs *fiber = map_get(&table->recent, key) ?: map_get(&table->older, key);
    for (size_t i = 0; fiber && i < RUNS_OF_FIBER; i++)
        fiber->runs[i].has_ended |= fiber->runs[i].time < record->time;
}
