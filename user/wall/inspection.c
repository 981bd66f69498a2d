#include "wall/inspection.h"

#include "base/clock.h"
#include "process/memory.h"
#include "ruby/objects.h"
#include "ruby/state.h"
#include "task_states.h"
#include "wall/wait_events.h"

#define RECENT_NS (100 * NS_PER_MS)

#define UNREADABLE_REASONS \
    (REASON_BIT(REASON_STACK_UNREADABLE) | REASON_BIT(REASON_FRAME_UNREADABLE))

struct inspection {
    const struct inspector *inspector;
    struct thread_table *table;
    struct ticks *ticks;
    struct ruby ruby;
    uint64_t tick;
};

/* Gives the task's byte, and clears its TASK_CHANGED. */
static uint8_t take_task(const struct inspection *inspection, uint32_t tid)
{
    return __atomic_fetch_and(&inspection->inspector->tasks[tid], ~TASK_CHANGED, __ATOMIC_SEQ_CST);
}

static uint8_t peek_task(const struct inspection *inspection, const struct wall_thread *thread)
{
    return __atomic_load_n(&inspection->inspector->tasks[thread->tid], __ATOMIC_SEQ_CST);
}

static bool has_changed(const struct inspection *inspection, const struct wall_thread *thread)
{
    return peek_task(inspection, thread) & TASK_CHANGED;
}

static enum thread_state state_of(const struct inspection *inspection,
                                  const struct wall_thread *thread, const struct ruby_thread *view,
                                  enum task_state task, uint32_t stack)
{
    const struct wall_gvl *known = &inspection->table->gvls.items[thread->gvl];
    struct ruby_gvl gvl = known->now;
    if (task == TASK_STOPPED || (task == TASK_UNSEEN && thread->was_stopped))
        return STATE_STOPPED;
    if (task == TASK_WAITING)
        return ruby_state_of_runnable(view, &gvl);
    /* The thread may have left or taken the GVL since that was read, before the task's state. */
    if (gvl.owner == view->address || !(view->is_queued || view->is_stopped))
        ruby_read_gvl(&inspection->ruby, known->holder, &gvl);
    return ruby_state_of_sleeper(&inspection->ruby, view, &gvl,
                                 stack_leaf_name(inspection->ticks->sink->profile, stack));
}

static struct named_sample sample_thread(const struct inspection *inspection,
                                         const struct wall_thread *thread,
                                         const struct ruby_thread *view, enum task_state task)
{
    struct followed_process *process = inspection->table->process;
    struct sample_record record = {
        .header = {RECORD_SAMPLE, inspection->ticks->sampler->generation, (__u32)process->pid,
                   process->serial},
        .time = process->table->now,
        .tid = thread->tid,
    };
    const void *values =
        ruby_observe(inspection->inspector->observer, &inspection->ruby, view, &record).values;
    struct named_sample named;
    namer_name(inspection->inspector->namer, process, NULL, &record, values, &named);
    named.state = state_of(inspection, thread, view, task, named.stack);
    return named;
}

/* The scheduler's hooks know nothing of a task that has not run since they were attached. */
static void find_task(const struct inspection *inspection, struct wall_thread *thread,
                      const struct ruby_thread *view)
{
    struct thread_table *table = inspection->table;
    thread->tid = (uint32_t)ruby_thread_tid(&inspection->ruby, view, &table->tasks);
    uint8_t task = __atomic_load_n(&inspection->inspector->tasks[thread->tid], __ATOMIC_RELAXED);
    thread->was_stopped = thread->tid && (task & TASK_STATE_MASK) == TASK_UNSEEN &&
                          proc_task_is_stopped(table->process->pid, (pid_t)thread->tid);
}

/*
 * False if there is nothing to account for. A thread has no task yet while it starts, and none in
 * this process if it belongs to the parent of a fork.
 */
static bool read_thread(const struct inspection *inspection, struct wall_thread *thread,
                        struct ruby_thread *view)
{
    if (!ruby_read_thread(&inspection->ruby, thread->address, view))
        return false;
    thread->read_at = inspection->tick;
    thread->is_queued = view->is_queued;
    thread->ahead = view->ahead;
    thread->name = view->name;
    thread->is_coroutine = view->is_coroutine;
    thread_table_note_kind(inspection->table, view->is_coroutine, view->has_scheduler);
    if (!thread->tid || thread->native != view->native)
        find_task(inspection, thread, view);
    thread->native = view->native;
    return thread->tid || (view->is_coroutine && !view->native && inspection->table->owns_list);
}

/* With `has_slept`, it is known to have been in this wait at every tick that is still open. */
static void enter_wait(const struct inspection *inspection, struct wall_thread *thread,
                       const struct ruby_thread *view, enum task_state task, bool has_slept)
{
    struct named_sample named = sample_thread(inspection, thread, view, task);
    /* A thread or a process may end while it is being read, so only a second failure counts. */
    bool was_unreadable = thread->is_unreadable;
    thread->is_unreadable = named.reasons & UNREADABLE_REASONS;
    if (thread->is_unreadable && !was_unreadable)
        return;
    /* If it ran meanwhile, the stack may be torn, and its last wait is the better guess. */
    thread->is_unchanged = !has_changed(inspection, thread);
    if (thread->is_unchanged || !thread->has_wait)
        thread->wait = named;
    thread->has_wait = true;
    sightings_add(&thread->sightings, thread->wait.context);
    if (!has_slept && thread->wait.context)
        thread_time_estimate_gap(inspection->ticks, &thread->time, inspection->tick);
    else if (!has_slept)
        thread_time_lose_gap(inspection->ticks, &thread->time, inspection->tick);
    thread_time_enter(inspection->ticks, &thread->time, &thread->wait, inspection->tick);
    thread_table_count(inspection->table, thread);
}

/*
 * Whether the records tell all about the thread. If its task has left the wait, they may still be
 * on their way. By the next inspection they have come, or else they were lost.
 */
static bool is_left_to_records(const struct inspection *inspection, struct wall_thread *thread)
{
    if (!wall_thread_is_reported(thread))
        return false;
    if (thread->is_overdue) {
        wait_events_abandon(inspection->table, thread);
        return false;
    }
    if (!(peek_task(inspection, thread) & TASK_REPORTED)) {
        thread_table_wake(inspection->table, thread);
        thread->is_overdue = true;
    }
    return true;
}

/* It began before the hooks were attached, or BPF passed it over. */
static bool is_unsent_sleep(uint8_t task)
{
    return (task & TASK_STATE_MASK) == TASK_UNSEEN || task & TASK_SLEPT_UNSENT;
}

static void inspect_thread(const struct inspection *inspection, struct wall_thread *thread)
{
    if (is_left_to_records(inspection, thread))
        return;
    struct thread_time *time = &thread->time;
    bool was_asleep = thread->is_unchanged || thread->needs_naming, was_queued = thread->is_queued;
    bool was_counted = thread->needs_naming;
    thread_table_wake(inspection->table, thread);
    if (time->done >= inspection->tick || !thread->is_listed || thread->read_at == inspection->tick)
        return;

    uint32_t tid = thread->tid;
    uint8_t task = take_task(inspection, tid);
    struct ruby_thread view = {0};
    bool is_there = ((task & TASK_STATE_MASK) == TASK_ON_CPU && !thread->is_coroutine) ||
                    read_thread(inspection, thread, &view);
    /* Only what is read after the task's state holds until that changes. */
    if (is_there && thread->tid != tid) {
        task = take_task(inspection, thread->tid);
        is_there = read_thread(inspection, thread, &view);
    }

    enum task_state state = task & TASK_STATE_MASK;
    if (!is_there) {
        if (thread->is_counted)
            thread_time_lose_gap(inspection->ticks, time, inspection->tick);
        thread_time_skip(inspection->ticks, time, inspection->tick);
    } else if (state == TASK_ON_CPU) {
        thread_time_fill_gap(inspection->ticks, time, inspection->tick);
    } else {
        bool held = was_asleep ? was_queued == view.is_queued : state == TASK_UNSEEN;
        bool has_slept = held && !(task & TASK_CHANGED) && !view.is_coroutine;
        enter_wait(inspection, thread, &view, state, has_slept);
        if (thread->is_unchanged && !view.is_coroutine && is_unsent_sleep(task) &&
            !(was_counted && has_slept))
            thread->unsent_ns = tick_end_ns(inspection->ticks, inspection->tick - 1);
    }
}

/* For a thread in the queue that was not inspected. Returns the one ahead of it. */
static struct wall_thread *pass_queued(const struct inspection *inspection,
                                       struct wall_thread *thread, const struct ruby_thread *view,
                                       const struct ruby_gvl *gvl)
{
    if (view->is_queued && wall_thread_is_reported(thread) && !thread->is_overdue) {
        thread->is_queued = true;
        if (!view->is_blocking)
            wait_events_queued(inspection->table, thread, gvl->owner);
    }
    return thread_table_find(inspection->table, view->ahead);
}

/*
 * From 3.3 on, a thread whose wait is over is moved to the GVL's queue without being woken.
 * Newcomers join at the end, so the search stops at the first thread that has been there all along.
 */
static void inspect_queue(const struct inspection *inspection, const struct ruby_gvl *gvl)
{
    const struct thread_table *table = inspection->table;
    struct wall_thread *thread = thread_table_find(table, gvl->last_waiter);
    for (size_t steps = 0; thread && steps < table->threads.count; steps++) {
        if (thread->is_unchanged && thread->is_queued && thread->read_at != inspection->tick)
            break;
        if (!wall_thread_is_reported(thread))
            inspect_thread(inspection, thread);
        struct ruby_thread view;
        if (thread->read_at == inspection->tick)
            thread = thread_table_find(table, thread->ahead);
        else if (ruby_read_thread(&inspection->ruby, thread->address, &view))
            thread = pass_queued(inspection, thread, &view, gvl);
        else
            break;
    }
}

/* An M:N thread runs on no task of its own, so it may have if any task of the process has. */
static bool has_used_cpu(struct thread_table *table)
{
    uint64_t before = table->cpu_ns;
    table->cpu_ns = current_system->process_cpu_ns(table->process->pid);
    return table->cpu_ns != before;
}

static bool needs_inspection(const struct inspection *inspection, const struct wall_thread *thread)
{
    if (!thread->is_unchanged)
        return true;
    return wall_thread_is_reported(thread) ? !(peek_task(inspection, thread) & TASK_REPORTED)
                                           : has_changed(inspection, thread);
}

static bool is_active(const struct inspection *inspection)
{
    struct thread_table *table = inspection->table;
    bool had_events = table->has_events;
    table->has_events = false;
    if ((table->has_coroutines && has_used_cpu(table)) || !table->is_current || had_events)
        return true;
    vec_for_each (thread, &table->threads)
        if (needs_inspection(inspection, thread))
            return true;
    return false;
}

/* Nothing else of a reported wait can have changed. If the thread ran meanwhile, it is too late. */
static void rename_reported(const struct inspection *inspection, struct wall_thread *thread)
{
    struct ruby_thread view;
    if (!ruby_read_thread(&inspection->ruby, thread->address, &view))
        return;
    thread->name = view.name;
    struct wait *wait = wait_log_latest(&thread->waits);
    struct named_sample named = sample_thread(inspection, thread, &view, TASK_ASLEEP);
    if (thread->waits.phase != PHASE_ASLEEP || named.stack != wait->named.stack || !named.context ||
        !wait->named.context)
        return;
    struct profile *profile = inspection->ticks->sink->profile;
    struct context context = profile->contexts.items[wait->named.context];
    context.thread_name = profile->contexts.items[named.context].thread_name;
    wait->named.context = profile_context(profile, &context);
    sightings_add(&thread->sightings, wait->named.context);
    thread_time_extend(inspection->ticks, &thread->time, inspection->ticks->inspected);
    thread_time_enter(inspection->ticks, &thread->time, &wait->named, inspection->tick);
}

/* A thread can be named by another while it sleeps. */
static void inspect_renamed(const struct inspection *inspection)
{
    struct thread_table *table = inspection->table;
    uint64_t now = table->process->table->now;
    if (!inspection->ruby.vm->walker.thread.name || now - table->named_ns < NS_PER_S)
        return;
    table->named_ns = now;
    vec_for_each (thread, &table->threads) {
        bool is_reported = wall_thread_is_reported(thread);
        /* One that has blocked lately will soon do so again, under its new name. */
        if (!thread->is_unchanged || (is_reported && thread->waits.asleep_ns + RECENT_NS > now) ||
            ruby_member(&inspection->ruby, thread->address, MEMBER_THREAD_NAME) == thread->name)
            continue;
        if (is_reported)
            rename_reported(inspection, thread);
        else
            inspect_thread(inspection, thread);
    }
}

bool inspect_process(const struct inspector *inspector, struct thread_table *table)
{
    struct inspection inspection = {inspector, table, table->ticks, .tick = table->ticks->current};
    if (!is_active(&inspection))
        return false;
    inspection.ruby = followed_ruby(table->process);
    /* The ticks stay open, and are lost unless the memory can soon be read again. */
    if (table->process->memory_state != MEMORY_OPEN) {
        vec_for_each (thread, &table->threads)
            if (needs_inspection(&inspection, thread))
                thread_table_wake(table, thread);
        return true;
    }
    thread_table_update(table, &inspection.ruby);
    vec_for_each (thread, &table->threads)
        if (thread->is_coroutine || needs_inspection(&inspection, thread))
            inspect_thread(&inspection, thread);
    vec_for_each (gvl, &table->gvls)
        inspect_queue(&inspection, &gvl->now);
    inspect_renamed(&inspection);
    return true;
}
