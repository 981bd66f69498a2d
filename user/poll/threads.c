#include "poll/threads.h"

#include <errno.h>

void polled_threads_init(struct polled_threads *threads, pid_t pid)
{
    *threads = (struct polled_threads){.pid = pid};
    proc_tasks_init(&threads->tids, pid);
}

void polled_threads_deinit(struct polled_threads *threads)
{
    map_for_each (slot, &threads->tasks)
        task_files_close(&((struct polled_task *)slot->pointer)->files);
    map_deinit_and_free(&threads->tasks);
    map_deinit_and_free(&threads->threads);
    vec_deinit(&threads->gvls);
    proc_tasks_deinit(&threads->tids);
}

static struct polled_task *task_of(struct polled_threads *threads, pid_t tid, uint64_t now)
{
    struct polled_task *task = map_get(&threads->tasks, (uint64_t)tid);
    if (task)
        return task;
    task = xmalloc(sizeof(*task));
    *task = (struct polled_task){.files = task_files_of(threads->pid, tid), .active_ns = now};
    map_put(&threads->tasks, (uint64_t)tid, task);
    return task;
}

void polled_threads_list_tasks(struct polled_threads *threads, uint64_t now)
{
    pid_list tids = {0};
    proc_list_tasks(threads->pid, &tids);
    vec_for_each (tid, &tids)
        task_of(threads, *tid, now);
    vec_deinit(&tids);
}

/* A new thread may have taken the address and the `native` of one that has ended. */
static bool may_have_moved(const struct polled_threads *threads, const struct polled_thread *thread)
{
    const struct polled_task *task = map_get(&threads->tasks, (uint64_t)thread->tid);
    return !task || task->is_gone;
}

struct polled_task *polled_threads_task_of(struct polled_threads *threads, const struct ruby *ruby,
                                           const struct ruby_thread *view, uint64_t now)
{
    uint64_t address = view->address;
    if (!view->ec)
        return NULL;
    struct polled_thread *thread = map_get(&threads->threads, address);
    if (!thread) {
        thread = xcalloc(1, sizeof(*thread));
        thread->address = address;
        map_put(&threads->threads, address, thread);
        threads->is_current = false;
    }
    if (thread->native != view->native || may_have_moved(threads, thread))
        thread->tid = ruby_thread_tid(ruby, view, &threads->tids);
    thread->native = view->native;
    thread->is_coroutine = view->is_coroutine;
    threads->has_coroutines |= view->is_coroutine;
    if (!thread->tid)
        return NULL;
    struct polled_task *task = task_of(threads, thread->tid, now);
    task->thread = address;
    task->runs_ruby |= !view->is_coroutine;
    return task;
}

struct polled_task *polled_threads_locate(struct polled_threads *threads, const struct ruby *ruby,
                                          uint64_t address, struct ruby_thread *view, uint64_t now)
{
    ruby_read_thread(ruby, address, view);
    return polled_threads_task_of(threads, ruby, view, now);
}

/* A thread has no task yet while it starts, and so is looked for again at the next tick. */
static bool keep_listed(struct polled_threads *threads, const struct ruby *ruby, uint64_t address,
                        struct map *listed, uint64_t now)
{
    struct ruby_thread view;
    struct polled_thread *thread = map_get(&threads->threads, address);
    if (!thread || (!thread->is_coroutine && may_have_moved(threads, thread)))
        polled_threads_locate(threads, ruby, address, &view, now);
    thread = map_remove(&threads->threads, address);
    if (thread)
        map_put(listed, address, thread);
    return thread && (thread->tid || thread->is_coroutine);
}

static void list_threads(struct polled_threads *threads, const struct ruby *ruby, uint64_t now)
{
    struct map listed = {0};
    address_list addresses = {0};
    bool is_whole = true;
    vec_for_each (gvl, &threads->gvls) {
        is_whole &= ruby_list_threads(ruby, gvl->holder, &addresses);
        vec_for_each (address, &addresses)
            if (!map_get(&listed, *address))
                is_whole &= keep_listed(threads, ruby, *address, &listed, now);
    }
    vec_deinit(&addresses);
    map_deinit_and_free(&threads->threads);
    threads->threads = listed;
    threads->is_current = is_whole;
}

static void list_gvls(struct polled_threads *threads, const struct ruby *ruby)
{
    uint64_t ractors = ruby_ractor_list_hash(ruby);
    address_list holders = {0};
    if ((!threads->gvls.count || ractors != threads->ractors) &&
        ruby_list_gvl_holders(ruby, &holders)) {
        threads->ractors = ractors;
        threads->gvls.count = 0;
        vec_for_each (holder, &holders)
            vec_push(&threads->gvls, (struct polled_gvl){.holder = *holder});
    }
    vec_deinit(&holders);
}

bool polled_threads_update(struct polled_threads *threads, const struct ruby *ruby, uint64_t now)
{
    list_gvls(threads, ruby);
    bool is_read = false;
    vec_for_each (gvl, &threads->gvls) {
        uint64_t before = gvl->now.list_hash;
        is_read |= ruby_read_gvl(ruby, gvl->holder, &gvl->now);
        threads->is_current &= gvl->now.list_hash == before;
    }
    if (is_read && !threads->is_current)
        list_threads(threads, ruby, now);
    return is_read;
}

bool polled_threads_is_owner(const struct polled_threads *threads, uint64_t thread)
{
    vec_for_each (gvl, &threads->gvls)
        if (gvl->now.owner == thread)
            return thread;
    return false;
}

void polled_threads_sweep(struct polled_threads *threads)
{
    pid_list gone = {0};
    map_for_each (slot, &threads->tasks)
        if (((struct polled_task *)slot->pointer)->is_gone)
            vec_push(&gone, (pid_t)slot->key);
    vec_for_each (tid, &gone) {
        AUTO_FREE struct polled_task *task = map_remove(&threads->tasks, (uint64_t)*tid);
        task_files_close(&task->files);
        threads->is_current &= !task->thread;
    }
    vec_deinit(&gone);
}

struct task_clock polled_task_advance(struct polled_task *task, uint64_t now)
{
    struct task_clock before = task->clock, *clock = &task->clock;
    bool had_clock = task->has_clock;
    if (task->is_gone || !task_read_clock(&task->files, clock)) {
        task->is_gone |= !is_resource_error(errno);
        return (struct task_clock){0};
    }
    task->has_clock = true;
    if (!had_clock || clock->run_ns < before.run_ns)
        return (struct task_clock){0};
    if (clock->run_ns != before.run_ns || clock->turns != before.turns)
        task->active_ns = now;
    return (struct task_clock){clock->run_ns - before.run_ns, clock->wait_ns - before.wait_ns,
                               clock->turns - before.turns};
}

char polled_task_state(struct polled_task *task)
{
    char state = task->is_gone ? '\0' : task_read_state(&task->files);
    task->is_gone |= !state && !is_resource_error(errno);
    return state;
}
