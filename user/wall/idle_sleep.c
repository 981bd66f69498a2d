#include "wall/idle_sleep.h"

#include "task_states.h"

/* Being woken costs one more wake-up, which so many ticks of sleep should make up for. */
#define IDLE_INSPECTIONS 4

/* Returns whether it was watched already. A runnable task gets its CPU without being woken. */
static bool watch_task(uint8_t *task) /* NOLINT(readability-non-const-parameter) */
{
    uint8_t state = __atomic_load_n(task, __ATOMIC_SEQ_CST);
    uint8_t plain = state & (TASK_STATE_MASK | TASK_CHANGED);
    if (plain == TASK_UNSEEN || plain == TASK_ASLEEP || plain == TASK_STOPPED ||
        (state & TASK_REPORTED && (state & TASK_STATE_MASK) == TASK_ASLEEP))
        __atomic_compare_exchange_n(task, &state, state | TASK_WATCHED, false, __ATOMIC_SEQ_CST,
                                    __ATOMIC_SEQ_CST);
    return state & TASK_WATCHED;
}

/* M:N threads run on tasks that are in no table. */
static bool watch_threads(uint8_t *tasks, const struct thread_table *table)
{
    bool was_watched = !table->has_coroutines;
    vec_for_each (thread, &table->threads)
        was_watched &= watch_task(&tasks[thread->tid]);
    return was_watched;
}

/* A wake-up that races with a mark may miss it, so only marks that have lasted an inspection count.
 */
void idle_sleep_consider(struct idle_sleep *sleep, const struct map *tables, bool was_idle)
{
    sleep->idle_inspections = was_idle ? sleep->idle_inspections + 1 : 0;
    sleep->is_on = false;
    if (sleep->idle_inspections < IDLE_INSPECTIONS || !sleep->shared->watch)
        return;
    sleep->is_on =
        __atomic_exchange_n(sleep->shared->watch, WATCH_ARMED, __ATOMIC_SEQ_CST) == WATCH_ARMED;
    map_for_each (slot, tables)
        sleep->is_on &= watch_threads(sleep->shared->tasks, slot->pointer);
}

static void skip_until(const struct idle_sleep *sleep, uint64_t tick)
{
    if (tick > sleep->ticks->inspected)
        sleep->ticks->inspected = tick;
}

void idle_sleep_advance(struct idle_sleep *sleep, uint64_t time)
{
    if (!sleep->is_on)
        return;
    uint64_t watch = __atomic_load_n(sleep->shared->watch, __ATOMIC_SEQ_CST);
    uint64_t tick = tick_at(sleep->ticks, time);
    if (watch == WATCH_ARMED || watch > time) {
        skip_until(sleep, tick ? tick - 1 : 0);
        return;
    }
    skip_until(sleep, tick_at(sleep->ticks, watch));
    sleep->is_on = false;
    sleep->idle_inspections = 0;
}

void idle_sleep_end(struct idle_sleep *sleep, uint64_t time)
{
    idle_sleep_advance(sleep, time);
    sleep->is_on = false;
    sleep->idle_inspections = 0;
}
