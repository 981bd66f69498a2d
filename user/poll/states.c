#include "poll/states.h"

#include "task_states.h"

/* A task that has not run for so long is left alone, until the process's clock says one has. */
#define ACTIVE_NS NS_PER_S

#define MAX_UNSHOWN_WAIT_NS (100 * (int64_t)NS_PER_MS)

/* /proc does not tell a task that has a CPU from one that waits for it, but it counts the waits. */
static bool waits_for_cpu(const struct polling *polling, struct polled_task *task)
{
    bool waits = task->unshown_wait_ns >= (int64_t)polling->period_ns / 2 ||
                 (task->clock.turns && polling->now - task->active_ns > SCHEDULER_TICK_NS);
    task->unshown_wait_ns -= waits ? (int64_t)polling->period_ns : 0;
    return waits;
}

static enum task_state read_state(const struct polling *polling, struct polled_task *task)
{
    char state = polled_task_state(task);
    if (state == 'R')
        return waits_for_cpu(polling, task) ? TASK_WAITING : TASK_ON_CPU;
    return state == 'T' || state == 't' ? TASK_STOPPED : TASK_ASLEEP;
}

/* M:N threads move between tasks. */
static bool find_thread(struct polled_process *process, const struct ruby *ruby,
                        const struct polled_task *task, struct ruby_thread *view)
{
    struct polled_threads *threads = &process->threads;
    uint64_t now = process->polling->now;
    if (map_get(&threads->threads, task->thread) &&
        polled_threads_locate(threads, ruby, task->thread, view, now) == task)
        return true;
    map_for_each (slot, &threads->threads)
        if (((struct polled_thread *)slot->pointer)->is_coroutine &&
            polled_threads_locate(threads, ruby, slot->key, view, now) == task)
            return true;
    return false;
}

static void sample_task(struct polled_process *process, const struct ruby *ruby,
                        const struct polled_task *task)
{
    struct ruby_thread view;
    struct polled_sample sample = polled_process_sample(
        process, ruby, task->files.tid, find_thread(process, ruby, task, &view) ? &view : NULL);
    polled_process_send(process, sample.record, sample.size, 1);
    free(sample.record);
}

static void poll_task(struct polled_process *process, const struct ruby *ruby,
                      struct polled_task *task)
{
    const struct polling *polling = process->polling;
    uint8_t *byte = &polling->task_states[task->files.tid % TASK_SLOTS];
    enum task_state before = *byte & TASK_STATE_MASK;
    bool is_new = !task->has_clock;
    struct task_clock used = polled_task_advance(task, polling->now);
    task->unshown_wait_ns += (int64_t)used.wait_ns;
    if (task->unshown_wait_ns > MAX_UNSHOWN_WAIT_NS + (int64_t)polling->period_ns)
        task->unshown_wait_ns = MAX_UNSHOWN_WAIT_NS;
    bool has_run = is_new || used.run_ns || used.turns || !task->clock.turns || task->is_gone;
    if (!has_run && before == TASK_ASLEEP &&
        !polled_threads_is_owner(&process->threads, task->thread))
        return;
    enum task_state state = read_state(polling, task);
    bool has_changed = has_run || state != before || *byte & TASK_CHANGED;
    *byte = state | TASK_SLEPT_UNSENT | (has_changed ? TASK_CHANGED : 0);
    if (state == TASK_ON_CPU)
        sample_task(process, ruby, task);
}

static bool is_active(const struct polled_process *process, const struct polled_task *task)
{
    const struct polling *polling = process->polling;
    return !task->has_clock || polling->now - task->active_ns < ACTIVE_NS ||
           (polling->task_states[task->files.tid % TASK_SLOTS] & TASK_STATE_MASK) == TASK_WAITING ||
           polled_threads_is_owner(&process->threads, task->thread);
}

/* Sampling may add tasks, so those to poll are listed first. */
static void poll_tasks(struct polled_process *process, const struct ruby *ruby, struct map *polled,
                       bool all)
{
    VEC(struct polled_task *) tasks = {0};
    map_for_each (slot, &process->threads.tasks)
        if ((all || is_active(process, slot->pointer)) && !map_get(polled, slot->key))
            vec_push(&tasks, slot->pointer);
    vec_for_each (task, &tasks) {
        map_put(polled, (uint64_t)(*task)->files.tid, *task);
        poll_task(process, ruby, *task);
    }
    vec_deinit(&tasks);
}

/* The process's clock was read before those of its tasks, so this is never too high. */
static int64_t time_of_other_tasks(const struct polled_process *process)
{
    int64_t other_ns = (int64_t)process->cpu_ns;
    map_for_each (slot, &process->threads.tasks)
        other_ns -= (int64_t)((const struct polled_task *)slot->pointer)->clock.run_ns;
    return other_ns;
}

void states_poll(struct polled_process *process, const struct ruby *ruby)
{
    struct polled_threads *threads = &process->threads;
    struct ruby_thread view;
    vec_for_each (gvl, &threads->gvls) {
        const struct polled_thread *owner = map_get(&threads->threads, gvl->now.owner);
        if (gvl->now.owner && (!owner || owner->is_coroutine))
            polled_threads_locate(threads, ruby, gvl->now.owner, &view, process->polling->now);
    }
    struct map polled = {0};
    poll_tasks(process, ruby, &polled, false);
    polled_threads_sweep(threads);
    if (time_of_other_tasks(process) > process->ended_tasks_ns) {
        polled_threads_list_tasks(threads, process->polling->now);
        poll_tasks(process, ruby, &polled, true);
        polled_threads_sweep(threads);
        int64_t other_ns = time_of_other_tasks(process);
        process->ended_tasks_ns =
            other_ns > process->ended_tasks_ns ? other_ns : process->ended_tasks_ns;
    }
    map_deinit(&polled);
    process->shared.credit_ns = 0;
}
