#include "wall/wall.h"

#include "base/clock.h"
#include "task_states.h"
#include "wall/idle_sleep.h"
#include "wall/inspection.h"
#include "wall/wait_events.h"

/* The time between inspections that only look for long waits which the sampler did not send. */
#define SELDOM_NS (10 * NS_PER_MS)

struct wall {
    struct process_table *processes;
    struct sampler_task_tables shared;
    struct ticks ticks;
    struct inspector inspector;
    struct idle_sleep idle_sleep;
    struct map tables; /* by serial */
    peer_names peers;
    uint64_t threads;
};

static void take_segment(void *context, const struct segment_record *record, size_t size)
{
    const struct wall *wall = context;
    namer_take_segment(wall->inspector.namer, process_table_find(wall->processes, &record->header),
                       record, size);
}

struct wall *wall_create(struct sampler *sampler, struct process_table *processes,
                         struct namer *namer, struct sample_sink *sink,
                         const struct context_rules *rules)
{
    struct wall *wall = xmalloc(sizeof(*wall));
    *wall = (struct wall){
        .processes = processes,
        .shared = sampler->ops->task_tables(sampler),
        .ticks = {sink, sampler, .origin_ns = monotonic_ns()},
        .idle_sleep = {.ticks = &wall->ticks, .shared = &wall->shared},
    };
    struct ruby_observer_options observing = {
        .rules = rules,
        .methods = wall->shared.methods,
        .method_slot_mask = wall->shared.method_slot_mask,
        .stacks_move = !wall->shared.watch,
        .segment = take_segment,
        .context = wall,
    };
    wall->inspector =
        (struct inspector){namer, ruby_observer_create(&observing), wall->shared.tasks};
    return wall;
}

void wall_destroy(struct wall *wall)
{
    if (!wall)
        return;
    map_for_each (slot, &wall->tables)
        thread_table_destroy(slot->pointer);
    map_deinit(&wall->tables);
    map_deinit(&wall->peers);
    ruby_observer_destroy(wall->inspector.observer);
    free(wall);
}

void wall_keep_only_waits(struct wall *wall)
{
    wall->ticks.are_dropped = true;
    while (tick_period_ns(&wall->ticks) < SELDOM_NS)
        wall->ticks.halvings++;
}

static void read_clock(struct wall *wall)
{
    wall->ticks.current = tick_at(&wall->ticks, wall->processes->now);
}

void wall_add_process(struct wall *wall, struct followed_process *process, uint64_t time)
{
    if (!ruby_knows_states(ruby_names_vm(&process->names)))
        return;
    idle_sleep_end(&wall->idle_sleep, wall->processes->now);
    map_put(&wall->tables, process->serial, thread_table_create(process, &wall->ticks, time));
}

/* A process that was refused has been warned of, and its time since then is not counted. */
static void close_table(struct wall *wall, struct thread_table *table, uint64_t time)
{
    read_clock(wall);
    idle_sleep_advance(&wall->idle_sleep, time);
    if (table->process->state == PROCESS_RUBY)
        thread_table_close(table, time);
    else
        thread_table_flush(table);
    wall->threads += followed_only_spawned(table->process) ? 0 : table->counted ?: 1;
    thread_table_destroy(table);
}

void wall_end_process(struct wall *wall, const struct followed_process *process, uint64_t time)
{
    struct thread_table *table = map_remove(&wall->tables, process->serial);
    if (table)
        close_table(wall, table, time);
}

uint64_t wall_timeout(const struct wall *wall, uint64_t timeout_ns)
{
    if (!wall->tables.count || wall->idle_sleep.is_on)
        return timeout_ns;
    /*
     * Our waking makes the scheduler choose anew. If it came at a fixed distance from the timers,
     * tasks that share a CPU would take their turns in step with them, and one would not be seen.
     */
    const struct ticks *ticks = &wall->ticks;
    uint64_t period = tick_period_ns(ticks);
    uint64_t jitter = hash_mix(ticks->origin_ns, ticks->inspected) % (period * 7 / 8);
    return shorten_timeout(timeout_ns, tick_end_ns(ticks, ticks->inspected + 1) + jitter);
}

/* A thread has no execution context while it starts and ends. */
static struct wall_thread *thread_of(struct thread_table *table, const struct sample_record *record)
{
    if (record->thread)
        return thread_table_find(table, record->thread) ?: thread_table_add(table, record->thread);
    vec_for_each (thread, &table->threads)
        if (thread->tid == record->tid && !thread->is_coroutine)
            return thread;
    return NULL;
}

/*
 * Of a sample whose thread is not listed. That may have ended between the sample and the listing,
 * and a task that is kept for reuse still points to its last thread, which has no frames.
 */
static bool is_of_new_thread(const struct thread_table *table, const struct sample_record *record)
{
    return record->time > table->listed_ns && sample_has_stack(record) &&
           !sample_is_frameless(record);
}

/* It may have been on its CPU since before the scheduler's hooks were. */
static void mark_running(uint8_t *task) /* NOLINT(readability-non-const-parameter) */
{
    uint8_t unseen = TASK_UNSEEN | (__atomic_load_n(task, __ATOMIC_RELAXED) & TASK_WATCHED);
    __atomic_compare_exchange_n(task, &unseen, TASK_ON_CPU, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
}

bool wall_take_sample(struct wall *wall, const struct sample_record *record,
                      struct named_sample named, bool is_pending)
{
    struct thread_table *table = map_get(&wall->tables, record->header.serial);
    if (!table)
        return false;
    read_clock(wall);
    idle_sleep_advance(&wall->idle_sleep, record->time);
    struct wall_thread *thread = thread_of(table, record);
    if (!thread)
        return false;
    if (thread->is_listed || is_of_new_thread(table, record))
        thread_table_count(table, thread);
    mark_running(&wall->shared.tasks[record->tid % TASK_SLOTS]);
    wait_events_abandon(table, thread);
    thread_table_wake(table, thread);
    sightings_add(&thread->sightings, named.context);

    struct thread_time *time = &thread->time;
    uint64_t tick = tick_at(&wall->ticks, record->time);
    thread_time_fill_gap(&wall->ticks, time, tick);
    if (is_pending) {
        namer_name_ruby_stack(wall->inspector.namer, record, &named);
        thread_time_reserve(&wall->ticks, time, &named);
    } else if (time->done <= tick + MAX_DRIFT) {
        thread_time_enter(&wall->ticks, time, &named, time->done + 1);
    }
    return !wall->ticks.are_dropped;
}

static void take_blocked(struct wall *wall, struct thread_table *table,
                         const struct sample_record *record)
{
    struct wall_thread *thread = thread_of(table, record);
    if (!thread)
        return;
    struct named_sample named;
    namer_name(wall->inspector.namer, table->process, NULL, record, sample_values(record), &named);
    wait_events_blocked(table, thread, record, named, &wall->peers);
}

static void begin_event(struct wall *wall, struct thread_table *table, uint64_t time)
{
    table->has_events = true;
    read_clock(wall);
    idle_sleep_advance(&wall->idle_sleep, time);
}

void wall_take_record(struct wall *wall, const struct record_header *record)
{
    if (record->kind == RECORD_PEER) {
        peers_take_record(&wall->peers, wall->ticks.sink->profile,
                          (const struct peer_record *)record);
        return;
    }
    /* A fork whose record was lost is found, and gets its table, by this one. */
    if (record->kind == RECORD_BLOCKED)
        process_table_find(wall->processes, record);
    struct thread_table *table = map_get(&wall->tables, record->serial);
    if (!table || table->process->state != PROCESS_RUBY)
        return;
    const struct sample_record *sample = (const struct sample_record *)record;
    const struct task_record *progress = (const struct task_record *)record;
    if (record->kind == RECORD_BLOCKED) {
        begin_event(wall, table, sample->time);
        take_blocked(wall, table, sample);
    } else if (record->kind == RECORD_WOKEN || record->kind == RECORD_RESUMED) {
        begin_event(wall, table, progress->time);
        wait_events_progress(table, progress);
    } else {
        children_take_record(&table->waits.children, (const struct child_record *)record);
    }
}

static void close_refused(struct wall *wall)
{
    VEC(struct followed_process *) refused = {0};
    map_for_each (slot, &wall->tables) {
        struct followed_process *process = ((struct thread_table *)slot->pointer)->process;
        if (process->state != PROCESS_RUBY)
            vec_push(&refused, process);
    }
    vec_for_each (process, &refused)
        wall_end_process(wall, *process, wall->processes->now);
    vec_deinit(&refused);
}

bool wall_is_due(const struct wall *wall)
{
    return wall->tables.count &&
           tick_at(&wall->ticks, wall->processes->now) > wall->ticks.inspected;
}

void wall_step(struct wall *wall)
{
    read_clock(wall);
    idle_sleep_advance(&wall->idle_sleep, wall->processes->now);
    if (wall->ticks.current <= wall->ticks.inspected)
        return;
    if (wall->processes->refused_ruby)
        close_refused(wall);
    bool was_idle = true;
    map_for_each (slot, &wall->tables)
        was_idle &= !inspect_process(&wall->inspector, slot->pointer);
    wall->ticks.inspected = wall->ticks.current;
    idle_sleep_consider(&wall->idle_sleep, &wall->tables, was_idle);
}

void wall_flush(struct wall *wall)
{
    map_for_each (slot, &wall->tables)
        thread_table_flush(slot->pointer);
}

/* The threads must be named again at the next tick, before any of them changes. */
void wall_forget(struct wall *wall)
{
    idle_sleep_end(&wall->idle_sleep, wall->processes->now);
    wall_flush(wall);
    map_for_each (slot, &wall->tables)
        thread_table_forget(slot->pointer);
    map_deinit(&wall->peers);
}

void wall_lower_rate(struct wall *wall, uint32_t halvings)
{
    struct ticks *ticks = &wall->ticks;
    if (ticks->are_dropped)
        return;
    idle_sleep_end(&wall->idle_sleep, wall->processes->now);
    wall_flush(wall);
    ticks->origin_ns = tick_end_ns(ticks, ticks->inspected);
    ticks->origin_tick = ticks->inspected;
    ticks->halvings = halvings;
}

void wall_finish(struct wall *wall)
{
    wall_step(wall);
    map_for_each (slot, &wall->tables)
        close_table(wall, slot->pointer, wall->processes->now);
    map_deinit(&wall->tables);
}

uint64_t wall_ticks_taken(const struct wall *wall)
{
    return wall->ticks.taken;
}

uint64_t wall_thread_count(const struct wall *wall)
{
    return wall->threads;
}
