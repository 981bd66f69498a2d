#include "wall/thread_table.h"

#include "base/clock.h"

struct thread_table *thread_table_create(struct followed_process *process, struct ticks *ticks,
                                         uint64_t time)
{
    struct thread_table *table = xmalloc(sizeof(*table));
    *table = (struct thread_table){
        .process = process,
        .ticks = ticks,
        .first_tick = tick_at(ticks, time),
        .waits = {.ticks = ticks},
    };
    proc_tasks_init(&table->tasks, process->pid);
    return table;
}

void thread_table_destroy(struct thread_table *table)
{
    vec_deinit(&table->threads);
    map_deinit(&table->index);
    vec_deinit(&table->gvls);
    map_deinit(&table->waiters);
    vec_deinit(&table->waits.children);
    proc_tasks_deinit(&table->tasks);
    free(table);
}

struct wall_thread *thread_table_find(const struct thread_table *table, uint64_t address)
{
    uint64_t place = map_get_number(&table->index, address);
    return place ? &table->threads.items[place - 1] : NULL;
}

struct wall_thread *thread_table_add(struct thread_table *table, uint64_t address)
{
    if (table->threads.count + 1 >= RUBY_MAX_THREADS)
        profile_note(table->ticks->sink->profile,
                     "a process has %d threads or more, and any further ones are missing",
                     RUBY_MAX_THREADS);
    if (table->threads.count >= RUBY_MAX_THREADS)
        return NULL;
    /* Before the first list is read, a thread may have been there since the process was. */
    uint64_t after = table->listed_ns && table->ticks->inspected > table->first_tick
                         ? table->ticks->inspected
                         : table->first_tick;
    vec_push(&table->threads,
             (struct wall_thread){.address = address, .time = thread_time_after(after)});
    map_put_number(&table->index, address, table->threads.count);
    table->is_current = false;
    return &table->threads.items[table->threads.count - 1];
}

void thread_table_count(struct thread_table *table, struct wall_thread *thread)
{
    table->counted += !thread->is_counted;
    thread->is_counted = true;
}

static void unset_waiter(struct thread_table *table, const struct wall_thread *thread)
{
    if (map_get_number(&table->waiters, thread->waiter) == thread->address)
        map_remove(&table->waiters, thread->waiter);
}

void thread_table_set_waiter(struct thread_table *table, struct wall_thread *thread, uint32_t tid)
{
    if (thread->waiter != tid)
        unset_waiter(table, thread);
    thread->waiter = tid;
    map_put_number(&table->waiters, tid, thread->address);
}

struct wall_thread *thread_table_find_waiter(const struct thread_table *table, uint32_t tid)
{
    return thread_table_find(table, map_get_number(&table->waiters, tid));
}

void thread_table_name_holder(const struct thread_table *table, struct wall_thread *thread)
{
    struct wait *wait = wait_log_latest(&thread->waits);
    if (thread->waits.phase != PHASE_ASLEEP || !wait->facts.holder || wait->holder.name)
        return;
    const struct wall_thread *holder = thread_table_find(table, wait->facts.holder);
    if (holder)
        wait->holder = sightings_holder(&holder->sightings, table->ticks->sink->profile,
                                        thread->holder_sighting);
}

void thread_table_note_kind(struct thread_table *table, bool is_coroutine, bool has_scheduler)
{
    struct profile *profile = table->ticks->sink->profile;
    if (is_coroutine && !table->noted_coroutine)
        profile_note(profile, "most waits of M:N threads never reach the kernel: their time is "
                              "there, but they are missing from the counts of waits");
    if (has_scheduler && !table->noted_scheduler)
        profile_note(profile, "a thread runs a fiber scheduler, and its suspended fibers are not "
                              "counted. `rbpf snapshot --fibers` shows them");
    table->has_coroutines |= is_coroutine;
    table->noted_coroutine |= is_coroutine;
    table->noted_scheduler |= has_scheduler;
}

static void end_unsent_wait(struct thread_table *table, struct wall_thread *thread)
{
    uint64_t since = thread->unsent_ns, until = tick_end_ns(table->ticks, table->ticks->inspected);
    if (since && until > since)
        wait_output_add_unsent(&table->waits, &thread->wait, since, until - since);
    thread->unsent_ns = 0;
}

static void close_waits(struct thread_table *table, struct wall_thread *thread, uint64_t time)
{
    end_unsent_wait(table, thread);
    thread_table_name_holder(table, thread);
    wait_log_close(&thread->waits, &table->waits, time);
}

void thread_table_wake(struct thread_table *table, struct wall_thread *thread)
{
    end_unsent_wait(table, thread);
    if (thread->is_unchanged)
        thread_time_extend(table->ticks, &thread->time, table->ticks->inspected);
    thread->is_unchanged = thread->needs_naming = false;
}

void thread_table_flush(struct thread_table *table)
{
    vec_for_each (thread, &table->threads) {
        if (thread->is_unchanged)
            thread_time_extend(table->ticks, &thread->time, table->ticks->inspected);
        thread_time_flush(table->ticks, &thread->time);
        wait_log_flush(&thread->waits, &table->waits, table->process->table->now);
    }
}

void thread_table_forget(struct thread_table *table)
{
    vec_for_each (thread, &table->threads)
        close_waits(table, thread, table->process->table->now);
    table->noted_coroutine = table->noted_scheduler = false;
    vec_for_each (thread, &table->threads) {
        thread->needs_naming |= thread->is_unchanged;
        thread->is_unchanged = thread->has_wait = thread->time.has_last = false;
        thread->sightings = (struct sightings){0};
    }
}

void thread_table_close(struct thread_table *table, uint64_t time)
{
    uint64_t tick = tick_at(table->ticks, time);
    thread_table_flush(table);
    vec_for_each (thread, &table->threads) {
        if (wall_thread_is_reported(thread) && !thread->is_overdue)
            thread_time_extend(table->ticks, &thread->time, tick);
        close_waits(table, thread, time);
        if (thread->is_counted)
            thread_time_fill_gap(table->ticks, &thread->time, tick);
        thread_time_flush(table->ticks, &thread->time);
    }
    /* It had a thread, even if none was ever seen. */
    struct thread_time unseen = thread_time_after(table->first_tick);
    if (!table->counted)
        thread_time_lose_gap(table->ticks, &unseen, tick);
}

/* A thread ended at some time after the last inspection. After a stall, all of that counts as lost.
 */
static void drop_unlisted(struct thread_table *table)
{
    for (size_t i = table->threads.count; table->threads.items && i--;) {
        struct wall_thread *thread = &table->threads.items[i];
        if (thread->is_listed)
            continue;
        thread_time_extend(table->ticks, &thread->time, table->ticks->inspected);
        thread_time_flush(table->ticks, &thread->time);
        if (thread->is_counted)
            thread_time_lose_gap(table->ticks, &thread->time, table->ticks->current);
        close_waits(table, thread, table->process->table->now);
        unset_waiter(table, thread);
        map_remove(&table->index, thread->address);
        *thread = table->threads.items[--table->threads.count];
        if (i < table->threads.count)
            map_put_number(&table->index, thread->address, i + 1);
    }
}

static bool list_gvls(struct thread_table *table, const struct ruby *ruby)
{
    address_list holders = {0};
    bool listed = ruby_list_gvl_holders(ruby, &holders);
    if (listed) {
        table->gvls.count = 0;
        vec_for_each (holder, &holders)
            vec_push(&table->gvls, (struct wall_gvl){.holder = *holder});
    }
    vec_deinit(&holders);
    return listed;
}

/* A list that changes under the reader is read again at the next tick, and nothing is dropped. */
static void list_threads(struct thread_table *table, const struct ruby *ruby)
{
    vec_for_each (thread, &table->threads)
        thread->is_listed = false;
    address_list addresses = {0};
    bool whole = true;
    for (uint32_t i = 0; i < table->gvls.count; i++) {
        struct wall_gvl *gvl = &table->gvls.items[i];
        gvl->listed = gvl->now.list_hash;
        whole &= ruby_list_threads(ruby, gvl->holder, &addresses);
        vec_for_each (address, &addresses) {
            struct wall_thread *thread =
                thread_table_find(table, *address) ?: thread_table_add(table, *address);
            if (thread) {
                thread->is_listed = true;
                thread->gvl = i;
            }
        }
    }
    vec_deinit(&addresses);
    if (whole)
        drop_unlisted(table);
    table->is_current = whole;
    table->listed_ns = monotonic_ns();
}

static void read_gvls(struct thread_table *table, const struct ruby *ruby)
{
    uint64_t ractors = ruby_ractor_list_hash(ruby);
    if ((!table->gvls.count || ractors != table->ractors) && list_gvls(table, ruby)) {
        table->ractors = ractors;
        table->is_current = false;
    }
    vec_for_each (gvl, &table->gvls) {
        ruby_read_gvl(ruby, gvl->holder, &gvl->now);
        table->is_current &= gvl->now.list_hash == gvl->listed;
    }
}

void thread_table_update(struct thread_table *table, const struct ruby *ruby)
{
    read_gvls(table, ruby);
    if (table->is_current)
        return;
    if (!table->owns_list && ruby_owns_thread_list(table->process->pid)) {
        table->owns_list = true;
        read_gvls(table, ruby);
    }
    list_threads(table, ruby);
}
