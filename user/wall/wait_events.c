#include "wall/wait_events.h"

#include "base/clock.h"
#include "ruby/state.h"

/* A thread that goes back to sleep without having got the GVL does so sooner than this. */
#define FUTILE_RUN_NS 200000

static bool has_flag(const struct wait_facts *facts, unsigned flags)
{
    return facts->flags & flags;
}

static bool queues_silently(const struct thread_table *table)
{
    return ruby_version_at_least(ruby_names_vm(&table->process->names)->layout.version, 3, 3);
}

/* It is off its CPU, and its latest sighting holds. */
static bool is_still(const struct wall_thread *thread)
{
    return thread->waits.phase != PHASE_NONE || thread->is_unchanged;
}

/* By its next sighting, a thread that runs may have given up a Mutex, but hardly the GVL. */
static void ask_holder(const struct thread_table *table, struct wall_thread *thread)
{
    const struct wait *wait = wait_log_latest(&thread->waits);
    struct wall_thread *holder = thread_table_find(table, wait->facts.holder);
    thread->holder_sighting = 0;
    if (holder && (is_still(holder) || wait->named.state == STATE_GVL_WAIT))
        thread->holder_sighting = sightings_ask(&holder->sightings, is_still(holder));
}

/*
 * Up to 3.2 a thread in the GVL's queue is woken to keep time for the owner, or finds the GVL taken
 * again. One that yields sleeps once before it queues. If it did run, its holder had to block.
 */
static bool was_futile(const struct thread_table *table, const struct wall_thread *thread,
                       const struct wait *wait)
{
    const struct wait_log *log = &thread->waits;
    const struct wait_facts *earlier = &log->latest[KIND_GVL].facts;
    if (log->kind != KIND_GVL || !has_flag(&wait->facts, WAIT_IS_QUEUED) ||
        has_flag(&wait->facts, WAIT_AFTER_UNSENT_SLEEP) || queues_silently(table))
        return false;
    if (!has_flag(earlier, WAIT_IS_QUEUED))
        return true;
    const struct wall_thread *holder = thread_table_find(table, wait->facts.holder);
    if (holder && earlier->holder == holder->address)
        return holder->waits.asleep_ns < log->asleep_ns;
    return wait->start_ns - log->resumed_ns < FUTILE_RUN_NS ||
           has_flag(&wait->facts, WAIT_AFTER_PREEMPTION);
}

static struct wait wait_of(const struct profile *profile, const struct sample_record *record,
                           struct named_sample named, const peer_names *peers)
{
    const char *leaf = stack_leaf_name(profile, named.stack);
    named.state = ruby_state_of_wait(record->wait.flags, leaf);
    struct wait wait = {.named = named, .facts = record->wait, .start_ns = record->time};
    if (named.state != STATE_GVL_WAIT && !has_flag(&wait.facts, WAIT_FOR_MUTEX))
        wait.facts.holder = 0;
    if (named.state != STATE_IO) {
        wait.facts.object_kind = OBJECT_NONE;
        return wait;
    }
    wait.child_use = wait.facts.youngest_child ? child_use_of(leaf) : CHILD_NONE;
    if (wait.facts.object_kind == OBJECT_PEER)
        wait.peer = (uint32_t)map_get_number(peers, wait.facts.object);
    return wait;
}

/*
 * Accounts for the ticks before a wait that no timer and no inspection has. The thread spent them
 * in waits that were not sent, or without a CPU. If neither, a timer only just missed it.
 */
static void fill_ticks_before(struct thread_table *table, struct wall_thread *thread,
                              const struct wait *wait)
{
    struct ticks *ticks = table->ticks;
    struct thread_time *time = &thread->time;
    uint64_t tick = tick_at(ticks, wait->start_ns);
    bool was_asleep = time->has_last && !time->has_resumed && time->last.state > STATE_GC_COMPACT;
    if (was_asleep || has_flag(&wait->facts, WAIT_AFTER_UNSENT_SLEEP)) {
        const struct named_sample *unsent = thread->has_wait ? &thread->wait : &wait->named;
        thread_time_enter_gap(ticks, time, unsent, tick);
    } else if (has_flag(&wait->facts, WAIT_AFTER_PREEMPTION)) {
        struct named_sample kept = time->has_last && !time->has_resumed ? time->last : wait->named;
        kept.state = STATE_CPU_WAIT;
        thread_time_enter_gap(ticks, time, &kept, tick);
    } else {
        thread_time_enter_gap(ticks, time, &wait->named, tick);
    }
}

static void begin_ticks(struct thread_table *table, struct wall_thread *thread,
                        const struct wait *wait, bool is_new)
{
    struct thread_time *time = &thread->time;
    uint64_t tick = tick_at(table->ticks, wait->start_ns);
    thread_table_wake(table, thread);
    /* One that stands for others is a fair guess at where the thread waits when none is sent. */
    if (wait->facts.count > 1) {
        thread->wait = wait->named;
        thread->has_wait = true;
    }
    if (is_new && time->done < tick && tick <= time->done + MAX_DRIFT)
        thread_time_skip(table->ticks, time, tick);
    if (time->done < tick)
        fill_ticks_before(table, thread, wait);
    thread_time_enter(table->ticks, time, &wait->named, tick);
    thread->is_unchanged = true;
}

void wait_events_blocked(struct thread_table *table, struct wall_thread *thread,
                         const struct sample_record *record, struct named_sample named,
                         const peer_names *peers)
{
    bool is_new = table->listed_ns && !thread->is_listed && !thread->is_counted;
    if (thread->is_listed || record->time > table->listed_ns)
        thread_table_count(table, thread);
    wait_events_abandon(table, thread);
    struct wait wait = wait_of(table->ticks->sink->profile, record, named, peers);
    thread->is_coroutine = has_flag(&wait.facts, WAIT_IS_COROUTINE);
    thread_table_note_kind(table, thread->is_coroutine, has_flag(&wait.facts, WAIT_HAS_SCHEDULER));
    thread_table_set_waiter(table, thread, record->tid);
    sightings_add(&thread->sightings, named.context);
    wait_log_sleep(&thread->waits, &table->waits, &wait, was_futile(table, thread, &wait));
    ask_holder(table, thread);
    thread->is_queued = false; /* as far as the inspections know */
    /* Most waits of an M:N thread are not the kernel's, so its ticks are left to those. */
    if (!thread->is_coroutine) {
        thread->tid = record->tid;
        begin_ticks(table, thread, &wait, is_new);
    }
}

static void take_waking(struct thread_table *table, struct wall_thread *thread, uint64_t time)
{
    thread_table_name_holder(table, thread);
    wait_log_wake(&thread->waits, time);
    if (thread->is_coroutine)
        return;
    thread_time_extend(table->ticks, &thread->time, tick_at(table->ticks, time));
    thread_time_set_runnable(&thread->time);
    thread->is_unchanged = true;
}

static void take_resuming(struct thread_table *table, struct wall_thread *thread, uint64_t time)
{
    thread->waits.phase = PHASE_NONE;
    if (thread->is_coroutine)
        return;
    thread_time_extend(table->ticks, &thread->time, tick_at(table->ticks, time));
    thread->is_unchanged = false;
}

void wait_events_progress(struct thread_table *table, const struct task_record *record)
{
    struct wall_thread *thread = thread_table_find_waiter(table, (uint32_t)record->tid);
    if (thread && record->header.kind == RECORD_RESUMED)
        thread->waits.resumed_ns = record->time;
    if (!thread || thread->waits.phase == PHASE_NONE)
        return;
    thread->is_overdue = false;
    if (thread->waits.phase == PHASE_ASLEEP)
        take_waking(table, thread, record->time);
    if (record->header.kind == RECORD_RESUMED)
        take_resuming(table, thread, record->time);
}

void wait_events_queued(struct thread_table *table, struct wall_thread *thread, uint64_t owner)
{
    struct wait_log *log = &thread->waits;
    const struct wait *over = wait_log_latest(log);
    if (log->phase != PHASE_ASLEEP || log->kind != KIND_PLAIN ||
        !has_flag(&over->facts, WAIT_IS_UNTIMED) || !queues_silently(table))
        return;
    /* It was not there at the last inspection, about a period ago. */
    uint64_t now = table->process->table->now, since = now - tick_period_ns(table->ticks);
    if (since < log->asleep_ns)
        since = log->asleep_ns < now ? log->asleep_ns : now;
    struct wait wait = {
        .named = over->named,
        .facts = {.count = over->facts.count, .flags = WAIT_IS_QUEUED, .holder = owner},
        .start_ns = since + (now - since) / 2,
    };
    wait.named.state = STATE_GVL_WAIT;
    thread_table_name_holder(table, thread);
    wait_log_wake(log, wait.start_ns);
    wait_log_sleep(log, &table->waits, &wait, false);
    ask_holder(table, thread);
    thread_time_extend(table->ticks, &thread->time, table->ticks->inspected);
    thread_time_enter(table->ticks, &thread->time, &wait.named, table->ticks->current);
}

void wait_events_abandon(struct thread_table *table, struct wall_thread *thread)
{
    thread->is_overdue = false;
    if (thread->waits.phase == PHASE_NONE)
        return;
    wait_log_abandon(&thread->waits, &table->waits);
    thread_table_wake(table, thread);
}
