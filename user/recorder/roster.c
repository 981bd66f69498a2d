#include "recorder/roster.h"

#include "base/clock.h"
#include "recorder/state.h"

struct roster *roster_create(pid_t pid)
{
    struct roster *roster = xcalloc(1, sizeof(*roster));
    proc_tasks_init(&roster->tasks, pid);
    return roster;
}

void roster_destroy(struct roster *roster)
{
    if (!roster)
        return;
    vec_deinit(&roster->threads);
    map_deinit(&roster->index);
    vec_deinit(&roster->gvls);
    proc_tasks_deinit(&roster->tasks);
    free(roster);
}

struct wall_thread *roster_find(const struct roster *roster, uint64_t address)
{
    uint64_t place = map_get_number(&roster->index, address);
    return place ? &roster->threads.items[place - 1] : NULL;
}

struct wall_thread *roster_add(struct recorder *recorder, struct roster *roster, uint64_t address)
{
    vec_push(&roster->threads,
             (struct wall_thread){.address = address, .ledger = {.done = recorder->wall.tick}});
    map_put_number(&roster->index, address, roster->threads.count);
    roster->is_current = false;
    return &roster->threads.items[roster->threads.count - 1];
}

void roster_flush_thread(struct recorder *recorder, struct wall_thread *thread)
{
    if (thread->is_still)
        ledger_extend(&thread->ledger, recorder->wall.tick);
    ledger_flush(recorder, &thread->ledger);
}

static void drop_unlisted(struct recorder *recorder, struct roster *roster)
{
    for (size_t i = roster->threads.count; roster->threads.items && i--;) {
        struct wall_thread *thread = &roster->threads.items[i];
        if (thread->is_listed)
            continue;
        ledger_extend(&thread->ledger, recorder->wall.tick);
        ledger_flush(recorder, &thread->ledger);
        map_remove(&roster->index, thread->address);
        *thread = roster->threads.items[--roster->threads.count];
        if (i < roster->threads.count)
            map_put_number(&roster->index, thread->address, i + 1);
    }
}

static bool list_gvls(struct roster *roster, const struct ruby *ruby)
{
    address_list holders = {0};
    bool listed = ruby_list_gvl_holders(ruby, &holders);
    if (listed) {
        roster->gvls.count = 0;
        vec_for_each (holder, &holders)
            vec_push(&roster->gvls, (struct wall_gvl){.holder = *holder});
    }
    vec_deinit(&holders);
    return listed;
}

/* A list that changes under the reader is read again at the next tick, and nothing is dropped. */
static void list_threads(struct recorder *recorder, struct roster *roster, const struct ruby *ruby)
{
    vec_for_each (thread, &roster->threads)
        thread->is_listed = false;
    address_list addresses = {0};
    bool whole = true;
    for (uint32_t i = 0; i < roster->gvls.count; i++) {
        struct wall_gvl *gvl = &roster->gvls.items[i];
        gvl->listed = gvl->now.roster;
        whole &= ruby_list_threads(ruby, gvl->holder, &addresses);
        vec_for_each (address, &addresses) {
            struct wall_thread *thread = roster_find(roster, *address);
            if (!thread && roster->threads.count < RUBY_MAX_THREADS)
                thread = roster_add(recorder, roster, *address);
            if (thread) {
                thread->is_listed = true;
                thread->gvl = i;
            }
        }
    }
    vec_deinit(&addresses);
    if (whole)
        drop_unlisted(recorder, roster);
    roster->is_current = whole;
    roster->listed_ns = monotonic_ns();
}

void roster_update(struct recorder *recorder, struct roster *roster, const struct ruby *ruby)
{
    uint64_t ractors = ruby_ractor_roster(ruby);
    if ((!roster->gvls.count || ractors != roster->ractors) && list_gvls(roster, ruby)) {
        roster->ractors = ractors;
        roster->is_current = false;
    }
    vec_for_each (gvl, &roster->gvls) {
        ruby_read_gvl(ruby, gvl->holder, &gvl->now);
        roster->is_current &= gvl->now.roster == gvl->listed;
    }
    if (!roster->is_current)
        list_threads(recorder, roster, ruby);
}
