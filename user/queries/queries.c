#include "queries/queries.h"

#include "base/clock.h"
#include "base/text.h"
#include "queries/sqlite.h"

/* x86-64 has four, of which allocations need two. */
#define BREAKPOINTS 4
#define BREAKPOINTS_BESIDE_ALLOCATIONS 2

/* No script gets from mapping the gem's library to a query sooner: it has its Ruby files to load.
 */
#define MIN_LOAD_NS (5 * NS_PER_MS)

/* If the first query came this long after the breakpoints, it is taken to be the very first. */
#define QUIET_NS (100 * NS_PER_MS)

#define HELD_STATEMENTS 64

/* A statement that was prepared. If it is reset in time, it is counted there, where it runs. */
struct held_query {
    uint64_t statement;
    uint64_t time;
    struct named_sample named; /* without a context, the slot is free */
};

struct queries {
    struct process_table *processes;
    struct namer *namer;
    struct sample_sink *sink;
    size_t breakpoint_room;
    char *no_hook, *no_breakpoints; /* why not, or NULL */
    struct map by_serial;           /* the breakpoints of the processes that have loaded sqlite3 */
    struct held_query held[HELD_STATEMENTS];
    struct query_counters noted;
    uint32_t metric;
    bool has_seen_one;
};

struct queries *queries_create(struct process_table *processes, struct namer *namer,
                               struct sample_sink *sink, bool beside_allocations)
{
    struct queries *queries = xmalloc(sizeof(*queries));
    *queries = (struct queries){
        processes, namer, sink,
        .breakpoint_room = beside_allocations ? BREAKPOINTS_BESIDE_ALLOCATIONS : BREAKPOINTS};
    struct sampler *sampler = processes->sampler;
    struct error err;
    if (!sampler->ops->queries->start(sampler, &err))
        queries->no_hook = xstrdup(err.message);
    else if (!sampler->ops->queries->probe(sampler, &err))
        queries->no_breakpoints = xstrdup(err.message);
    else
        sampler->reserved_breakpoints = BREAKPOINTS_BESIDE_ALLOCATIONS;
    return queries;
}

static void release_breakpoints(struct queries *queries)
{
    map_for_each (slot, &queries->by_serial)
        sqlite_breakpoints_release(slot->pointer);
    map_deinit(&queries->by_serial);
}

void queries_destroy(struct queries *queries)
{
    if (!queries)
        return;
    release_breakpoints(queries);
    free(queries->no_hook);
    free(queries->no_breakpoints);
    free(queries);
}

static void note_shortfall(const struct queries *queries,
                           const struct sqlite_breakpoints *breakpoints)
{
    if (breakpoints->shortfall)
        profile_note(queries->sink->profile, "%s", breakpoints->shortfall);
}

void queries_begin_profile(struct queries *queries)
{
    static const struct metric metric = {METRIC_NAME_QUERIES, UNIT_ITEMS, false};
    struct error no_clash; /* in a new profile */
    if (queries->no_hook)
        profile_note(queries->sink->profile, "queries are not counted: %s", queries->no_hook);
    else
        profile_metric(queries->sink->profile, &metric, &queries->metric, &no_clash);
    map_for_each (slot, &queries->by_serial)
        note_shortfall(queries, slot->pointer);
}

static bool may_need_breakpoints(const struct queries *queries,
                                 const struct followed_process *process)
{
    return !queries->no_hook && process && process->state == PROCESS_RUBY && !process->ended_ns &&
           !map_get(&queries->by_serial, process->serial);
}

static void set_breakpoints(struct queries *queries, const struct followed_process *process,
                            const struct mapping *mapping)
{
    struct sqlite_breakpoints *breakpoints = sqlite_breakpoints_create(
        process, mapping, queries->breakpoint_room, queries->no_breakpoints);
    map_put(&queries->by_serial, process->serial, breakpoints);
    note_shortfall(queries, breakpoints);
}

/* `since_ns` is the earliest at which it can have made a query that should count, or zero. */
static void search_mappings(struct queries *queries, const struct followed_process *process,
                            uint64_t since_ns)
{
    if (!may_need_breakpoints(queries, process))
        return;
    CLEANUP(mappings_deinit) struct mappings mappings;
    struct error gone;
    if (!mappings_init(&mappings, process->pid, &gone) || !followed_is_current(process))
        return;
    vec_for_each (mapping, &mappings.list) {
        if (!sqlite_is_in(mapping))
            continue;
        mapping->time = since_ns;
        set_breakpoints(queries, process, mapping);
        return;
    }
}

static void note_lateness(const struct queries *queries)
{
    profile_note(queries->sink->profile, "rbpf came late to a process that loaded sqlite3, so its "
                                         "first queries may be missing");
}

void queries_add_process(struct queries *queries, const struct followed_process *process,
                         const struct followed_process *parent)
{
    struct sqlite_breakpoints *inherited =
        parent ? map_get(&queries->by_serial, parent->serial) : NULL;
    if (inherited && process->start_time > inherited->begun_ns) {
        inherited->references++;
        map_put(&queries->by_serial, process->serial, inherited);
        if (inherited->fds.count && process->start_time < inherited->set_ns)
            note_lateness(queries);
    } else if (inherited) {
        search_mappings(queries, process, inherited->mapped_ns ?: process->start_time);
    } else {
        search_mappings(queries, process,
                        parent || process->began_with_exec ? process->start_time : 0);
    }
}

/* `time` is that of the process's first query that was seen, or else of its end. */
static void review_lateness(const struct queries *queries, struct sqlite_breakpoints *breakpoints,
                            uint64_t time)
{
    if (!breakpoints || !breakpoints->mapped_ns)
        return;
    uint64_t late_ns = breakpoints->set_ns - breakpoints->mapped_ns;
    if (late_ns > MIN_LOAD_NS && time < breakpoints->set_ns + late_ns + QUIET_NS)
        note_lateness(queries);
    breakpoints->mapped_ns = 0;
}

void queries_end_process(struct queries *queries, const struct followed_process *process,
                         uint64_t time)
{
    struct sqlite_breakpoints *breakpoints = map_remove(&queries->by_serial, process->serial);
    review_lateness(queries, breakpoints, time);
    sqlite_breakpoints_release(breakpoints);
}

void queries_take_mapping(struct queries *queries, pid_t pid, const struct mapping *mapping)
{
    if (!mapping) {
        map_for_each (slot, &queries->processes->by_pid) {
            const struct followed_process *process = slot->pointer;
            search_mappings(queries, process, process->known_ns);
        }
        return;
    }
    const struct followed_process *process =
        sqlite_is_in(mapping) ? process_table_live(queries->processes, pid) : NULL;
    if (may_need_breakpoints(queries, process))
        set_breakpoints(queries, process, mapping);
}

static void release(struct queries *queries, struct held_query *held)
{
    if (held->named.context)
        sample_sink_add_amount(queries->sink, &held->named, held->time, queries->metric, 1);
    held->named.context = 0;
}

static const char *sql_of(const struct profile *profile, const struct context *context)
{
    return profile_label_value(profile, context->work, work_key_name(WORK_QUERY));
}

/* Active Record pings PostgreSQL with an empty statement, after a connection has lain idle. */
static bool is_ping(const struct profile *profile, const struct named_sample *named)
{
    return text_equal(sql_of(profile, &profile->contexts.items[named->context]), ";");
}

void queries_take_record(struct queries *queries, const struct sample_record *record)
{
    const struct query_facts *query = &record->query;
    queries->has_seen_one = true;
    struct followed_process *process = process_table_find(queries->processes, &record->header);
    if (process->state != PROCESS_RUBY) {
        profile_note(queries->sink->profile,
                     "some queries are missing, as their process could not be read");
        return;
    }
    if (query->call != CALL_SENDS)
        review_lateness(queries, map_get(&queries->by_serial, process->serial), record->time);
    struct named_sample named;
    namer_name(queries->namer, process, NULL, record, sample_values(record), &named);
    struct held_query *held = &queries->held[query->statement % HELD_STATEMENTS];
    if (query->call == CALL_PREPARES && query->count == 1) {
        release(queries, held);
        *held = (struct held_query){query->statement, record->time, named};
    } else if (!query->count && held->named.context && held->statement == query->statement) {
        *held = (struct held_query){query->statement, record->time, named};
        release(queries, held);
    } else if (query->count && !is_ping(queries->sink->profile, &named)) {
        sample_sink_add_amount(queries->sink, &named, record->time, queries->metric, query->count);
    }
}

void queries_flush(struct queries *queries)
{
    for (size_t i = 0; i < HELD_STATEMENTS; i++)
        release(queries, &queries->held[i]);
    struct profile *profile = queries->sink->profile;
    struct sampler *sampler = queries->processes->sampler;
    struct query_counters now = sampler->ops->queries->counters(sampler);
    if (now.lost != queries->noted.lost)
        profile_note(profile,
                     "some queries found the ring buffer full, so their counts are too low");
    if (now.unreadable != queries->noted.unreadable)
        profile_note(profile, "some stacks could not be read, so counts of queries may be too low");
    if (now.skipped != queries->noted.skipped)
        profile_note(profile, "the kernel preempted rbpf's hook on system calls and ran some "
                              "without it, so counts of queries may be too low");
    if (now.batched != queries->noted.batched)
        profile_note(profile, "some queries were too frequent to take each one, so their counts "
                              "are estimates");
    queries->noted = now;
}

/* Else a driver that rbpf does not know would look like a program without queries. */
void queries_end_profile(struct queries *queries)
{
    struct profile *profile = queries->sink->profile;
    if (queries->has_seen_one || queries->no_hook)
        return;
    vec_for_each (context, &profile->contexts)
        if (sql_of(profile, context))
            profile_note(profile, "time was spent in queries, but none was counted. rbpf counts "
                                  "those of pg, mysql2, trilogy and sqlite3");
}

void queries_stop(struct queries *queries)
{
    struct sampler *sampler = queries->processes->sampler;
    sampler->ops->queries->stop(sampler);
    map_for_each (slot, &queries->by_serial)
        sqlite_breakpoints_close(slot->pointer);
}
