#include "wall/thread_table.h"

#include "base/clock.h"
#include "recorder/state.h"

struct thread_table *thread_table_create(pid_t pid)
{
    struct thread_table *table = xcalloc(1, sizeof(*table));
    proc_tasks_init(&table->tasks, pid);
    return table;
}

void thread_table_destroy(struct thread_table *table)
{
    if (!table)
        return;
    vec_deinit(&table->threads);
    map_deinit(&table->index);
    vec_deinit(&table->gvls);
    proc_tasks_deinit(&table->tasks);
    free(table);
}

struct wall_thread *thread_table_find(const struct thread_table *table, uint64_t address)
{
    uint64_t place = map_get_number(&table->index, address);
    return place ? &table->threads.items[place - 1] : NULL;
}

struct wall_thread *thread_table_add(struct recorder *recorder, struct thread_table *table,
                                     uint64_t address)
{
    vec_push(&table->threads,
             (struct wall_thread){.address = address, .account = {.done = recorder->wall.tick}});
    map_put_number(&table->index, address, table->threads.count);
    table->is_current = false;
    return &table->threads.items[table->threads.count - 1];
}

void thread_table_flush_thread(struct recorder *recorder, struct wall_thread *thread)
{
    if (thread->is_still)
        thread_time_extend(&thread->account, recorder->wall.tick);
    thread_time_flush(recorder, &thread->account);
}

static void drop_unlisted(struct recorder *recorder, struct thread_table *table)
{
    for (size_t i = table->threads.count; table->threads.items && i--;) {
        struct wall_thread *thread = &table->threads.items[i];
        if (thread->is_listed)
            continue;
        thread_time_extend(&thread->account, recorder->wall.tick);
        thread_time_flush(recorder, &thread->account);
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
static void list_threads(struct recorder *recorder, struct thread_table *table,
                         const struct ruby *ruby)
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
            struct wall_thread *thread = thread_table_find(table, *address);
            if (!thread && table->threads.count < RUBY_MAX_THREADS)
                thread = thread_table_add(recorder, table, *address);
            if (thread) {
                thread->is_listed = true;
                thread->gvl = i;
            }
        }
    }
    vec_deinit(&addresses);
    if (whole)
        drop_unlisted(recorder, table);
    table->is_current = whole;
    table->listed_ns = monotonic_ns();
}

void thread_table_update(struct recorder *recorder, struct thread_table *table,
                         const struct ruby *ruby)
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
    if (!table->is_current)
        list_threads(recorder, table, ruby);
}
