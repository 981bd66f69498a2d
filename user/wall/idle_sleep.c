#include "wall/idle_sleep.h"

#include "recorder/state.h"
#include "task_states.h"
#include "wall/thread_table.h"

/* Being woken costs one more wake-up, which so many ticks of sleep should make up for. */
#define QUIET_LOOKS 4

/* Returns whether it was watched already. A runnable task gets its CPU without being woken. */
static bool watch_task(uint8_t *task) /* NOLINT(readability-non-const-parameter) */
{
    uint8_t state = __atomic_load_n(task, __ATOMIC_SEQ_CST);
    if (state == TASK_UNSEEN || state == TASK_ASLEEP)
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

/* A wake-up that races with a mark may miss it, so only marks that have lasted a look count. */
void idle_sleep_consider(struct recorder *recorder, bool was_quiet)
{
    struct idle_sleep *idle_sleep = &recorder->wall.idle_sleep;
    idle_sleep->quiet_looks = was_quiet ? idle_sleep->quiet_looks + 1 : 0;
    idle_sleep->is_on =
        idle_sleep->quiet_looks >= QUIET_LOOKS && sampler_wake_on_watched(recorder->sampler);
    if (idle_sleep->quiet_looks < QUIET_LOOKS)
        return;
    map_for_each (slot, &recorder->processes.by_serial) {
        const struct followed_process *followed = slot->pointer;
        if (followed->table)
            idle_sleep->is_on &= watch_threads(recorder->wall.tasks, followed->table);
    }
}

/* Counts the ticks up to `time` as looked at, but for the `spared` last ones. */
static void skip_ticks(struct recorder *recorder, uint64_t time, unsigned spared)
{
    struct wall *wall = &recorder->wall;
    if (wall->idle_sleep.is_on && wall_tick_at(recorder, time) > wall->tick)
        wall->tick = wall_tick_at(recorder, time) - spared;
}

void idle_sleep_pass(struct recorder *recorder, uint64_t time)
{
    skip_ticks(recorder, time, 1);
}

void idle_sleep_end(struct recorder *recorder, uint64_t time)
{
    skip_ticks(recorder, time, 0);
    recorder->wall.idle_sleep = (struct idle_sleep){0};
}
