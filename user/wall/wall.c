#include "wall/wall.h"

#include "base/clock.h"
#include "recorder/state.h"
#include "ruby/objects.h"
#include "ruby/state.h"
#include "task_states.h"
#include "wall/thread_table.h"

static void take_segment(void *context, const struct segment_record *record, size_t size)
{
    struct recorder *recorder = context;
    if (!ruby_stacks_find(&recorder->ruby_stacks, record->id))
        ruby_stacks_take_segment(recorder, followed_for(recorder, &record->header), record, size);
}

void wall_start(struct recorder *recorder)
{
    if (!recorder->options.wall)
        return;
    recorder->wall.origin_ns = monotonic_ns();
    struct sampler_tables tables = sampler_tables(recorder->sampler);
    recorder->wall.tasks = tables.tasks;
    recorder->wall.observer = ruby_observer_create(&(struct ruby_observer_options){
        .labels = recorder->labeller.keys,
        .methods = tables.methods,
        .method_slot_mask = tables.method_slot_mask,
        .segment = take_segment,
        .context = recorder,
    });
}

void wall_deinit(struct wall *wall)
{
    ruby_observer_destroy(wall->observer);
}

uint64_t wall_tick_at(const struct recorder *recorder, uint64_t time)
{
    uint64_t origin = recorder->wall.origin_ns;
    return time > origin ? (time - origin) / recorder->period_ns : 0;
}

uint64_t wall_timeout(const struct recorder *recorder, uint64_t timeout_ns)
{
    const struct wall *wall = &recorder->wall;
    if (!wall->observer || !recorder->processes.live_rubies || wall->idle_sleep.is_on)
        return timeout_ns;
    /*
     * Our waking makes the scheduler choose anew. If it came at a fixed distance from the timers,
     * tasks that share a CPU would take their turns in step with them, and one would not be seen.
     */
    uint64_t jitter = hash_mix(wall->origin_ns, wall->tick) % (recorder->period_ns * 7 / 8);
    uint64_t due = wall->origin_ns + (wall->tick + 1) * recorder->period_ns + jitter;
    uint64_t now = monotonic_ns();
    uint64_t left = due > now ? due - now : 0;
    return left < timeout_ns ? left : timeout_ns;
}

static struct thread_table *thread_table_of(const struct recorder *recorder,
                                            struct followed_process *followed)
{
    if (!recorder->wall.observer || followed->state != PROCESS_RUBY || followed->ended_ns ||
        !ruby_knows_states(ruby_names_vm(&followed->names)))
        return NULL;
    if (!followed->table)
        followed->table = thread_table_create(followed->pid);
    return followed->table;
}

/* A thread has no execution context while it starts and ends. */
static struct wall_thread *find_by_tid(const struct thread_table *table, uint32_t tid)
{
    vec_for_each (thread, &table->threads)
        if (thread->tid == tid && !thread->is_coroutine)
            return thread;
    return NULL;
}

static void count_thread(struct recorder *recorder, struct wall_thread *thread)
{
    recorder->wall.threads += !thread->is_counted;
    thread->is_counted = true;
}

/*
 * Of a sample whose thread is not listed. That may have ended between the sample and the listing,
 * and a task that is kept for reuse still points to its last thread, which has no frames.
 */
static bool is_of_new_thread(const struct thread_table *table, const struct sample_record *record)
{
    return record->time > table->listed_ns && !record->failure && !sample_is_frameless(record);
}

bool wall_take_sample(struct recorder *recorder, struct followed_process *followed,
                      const struct sample_record *record, const struct named_sample *named)
{
    struct thread_table *table = thread_table_of(recorder, followed);
    if (!table)
        return false;
    idle_sleep_pass(recorder, record->time);
    struct wall_thread *thread =
        record->thread ? thread_table_find(table, record->thread) : find_by_tid(table, record->tid);
    if (!thread && record->thread && table->threads.count < RUBY_MAX_THREADS)
        thread = thread_table_add(recorder, table, record->thread);
    if (!thread)
        return false;

    if (thread->is_listed || is_of_new_thread(table, record))
        count_thread(recorder, thread);

    /* It may have been on its CPU since before the scheduler's hooks were. */
    uint8_t *task = &recorder->wall.tasks[record->tid % TASK_SLOTS];
    uint8_t unseen = TASK_UNSEEN | (__atomic_load_n(task, __ATOMIC_RELAXED) & TASK_WATCHED);
    __atomic_compare_exchange_n(task, &unseen, TASK_ON_CPU, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
    struct thread_time *account = &thread->account;
    if (thread->is_still)
        thread_time_extend(account, recorder->wall.tick);
    thread->is_still = false;
    uint64_t tick = wall_tick_at(recorder, record->time);
    thread_time_fill_gap(recorder, account, tick);
    if (!named)
        thread_time_skip(recorder, account, account->done + 1);
    else if (account->done <= tick + MAX_DRIFT)
        thread_time_enter(recorder, account, named, account->done + 1);
    return true;
}

/* One process at one tick. */
struct look {
    struct recorder *recorder;
    struct followed_process *followed;
    struct thread_table *table;
    struct ruby ruby;
    uint64_t tick;
};

static enum task_state take_task_state(const struct look *look, uint32_t tid)
{
    return __atomic_fetch_and(&look->recorder->wall.tasks[tid], ~TASK_CHANGED, __ATOMIC_SEQ_CST) &
           TASK_STATE_MASK;
}

static bool has_changed(const struct look *look, const struct wall_thread *thread)
{
    return __atomic_load_n(&look->recorder->wall.tasks[thread->tid], __ATOMIC_SEQ_CST) &
           TASK_CHANGED;
}

static const char *leaf_of(const struct profile *profile, uint32_t stack)
{
    uint32_t frame = stack ? profile->stacks.nodes.items[stack].frame : 0;
    return profile_text(profile, profile->frames.items[frame].name);
}

static enum thread_state state_of(const struct look *look, const struct wall_thread *thread,
                                  const struct ruby_thread *view, enum task_state task,
                                  uint32_t stack)
{
    const struct wall_gvl *known = &look->table->gvls.items[thread->gvl];
    struct ruby_gvl gvl = known->now;
    if (task == TASK_WAITING)
        return ruby_state_of_runnable(view, &gvl);
    /* The thread may have left or taken the GVL since that was read, before the task's state. */
    if (gvl.owner == view->address || !(view->is_queued || view->is_stopped))
        ruby_read_gvl(&look->ruby, known->holder, &gvl);
    return ruby_state_of_sleeper(&look->ruby, view, &gvl, leaf_of(look->recorder->profile, stack));
}

static struct named_sample sample_thread(const struct look *look, const struct wall_thread *thread,
                                         const struct ruby_thread *view, enum task_state task)
{
    struct recorder *recorder = look->recorder;
    struct sample_record record = {
        .header = {RECORD_SAMPLE, sampler_generation(recorder->sampler), (__u32)look->followed->pid,
                   look->followed->serial},
        .time = recorder->now,
        .tid = thread->tid,
    };
    const struct label_value *labels =
        ruby_observe(recorder->wall.observer, &look->ruby, view, &record);
    struct named_sample named = samples_describe(recorder, look->followed, &record, labels);
    named.state = state_of(look, thread, view, task, named.stack);
    return named;
}

/*
 * False if there is nothing to account for. A thread has no task yet while it starts, and none in
 * this process if it belongs to the parent of a fork.
 */
static bool read_thread(const struct look *look, struct wall_thread *thread,
                        struct ruby_thread *view)
{
    if (!ruby_read_thread(&look->ruby, thread->address, view))
        return false;
    thread->read_at = look->tick;
    thread->is_queued = view->is_queued;
    thread->ahead = view->ahead;
    thread->name = view->name;
    thread->is_coroutine = view->is_coroutine;
    look->table->has_coroutines |= view->is_coroutine;
    if (!thread->tid || thread->native != view->native)
        thread->tid = (uint32_t)ruby_thread_tid(&look->ruby, view, &look->table->tasks);
    thread->native = view->native;
    return thread->tid || (view->is_coroutine && !view->native);
}

static void look_at_thread(const struct look *look, struct wall_thread *thread)
{
    struct thread_time *account = &thread->account;
    if (thread->is_still)
        thread_time_extend(account, look->recorder->wall.tick);
    thread->is_still = false;
    if (account->done >= look->tick || !thread->is_listed || thread->read_at == look->tick)
        return;

    uint32_t tid = thread->tid;
    enum task_state task = take_task_state(look, tid);
    if (task == TASK_ON_CPU && !thread->is_coroutine) {
        thread_time_fill_gap(look->recorder, account, look->tick);
        return;
    }
    struct ruby_thread view;
    bool is_there = read_thread(look, thread, &view);
    /* Only what is read after the task's state holds until it stirs. */
    if (is_there && thread->tid != tid) {
        task = take_task_state(look, thread->tid);
        is_there = read_thread(look, thread, &view);
    }
    if (!is_there) {
        thread_time_skip(look->recorder, account, look->tick);
        return;
    }
    if (task == TASK_ON_CPU) {
        thread_time_fill_gap(look->recorder, account, look->tick);
        return;
    }

    /* If it ran meanwhile, the stack may be torn, and its last wait is the better guess. */
    struct named_sample named = sample_thread(look, thread, &view, task);
    thread->is_still = !has_changed(look, thread);
    if (thread->is_still || !thread->has_wait)
        thread->wait = named;
    thread->has_wait = true;
    thread_time_skip_losses(look->recorder, account, look->tick);
    thread_time_enter(look->recorder, account, &thread->wait, look->tick);
    count_thread(look->recorder, thread);
}

/*
 * From 3.3 on, a thread whose wait is over is moved to the GVL's queue without being woken.
 * Newcomers join at the end, so the search stops at the first thread that has been there all along.
 */
static void look_along_queue(const struct look *look, const struct ruby_gvl *gvl)
{
    struct wall_thread *thread = thread_table_find(look->table, gvl->last_waiter);
    for (size_t steps = 0; thread && steps < look->table->threads.count; steps++) {
        if (thread->is_still && thread->is_queued && thread->read_at != look->tick)
            break;
        look_at_thread(look, thread);
        struct ruby_thread view;
        if (thread->read_at == look->tick)
            thread = thread_table_find(look->table, thread->ahead);
        else if (ruby_read_thread(&look->ruby, thread->address, &view))
            thread = thread_table_find(look->table, view.ahead);
        else
            break;
    }
}

/* An M:N thread runs on no task of its own, so it may have if any task of the process has. */
static bool has_used_cpu(const struct look *look)
{
    clockid_t clock;
    uint64_t before = look->table->cpu_ns;
    if (clock_getcpuclockid(look->followed->pid, &clock) == 0)
        look->table->cpu_ns = clock_ns(clock);
    return look->table->cpu_ns != before;
}

static bool needs_look(const struct look *look, const struct wall_thread *thread)
{
    return !thread->is_still || has_changed(look, thread);
}

static bool is_active(const struct look *look)
{
    if ((look->table->has_coroutines && has_used_cpu(look)) || !look->table->is_current)
        return true;
    vec_for_each (thread, &look->table->threads)
        if (needs_look(look, thread))
            return true;
    return false;
}

/* A thread can be named by another while it sleeps. */
static void look_for_new_names(const struct look *look)
{
    struct thread_table *table = look->table;
    if (!look->ruby.vm->walker.thread.name || look->recorder->now - table->named_ns < NS_PER_S)
        return;
    table->named_ns = look->recorder->now;
    vec_for_each (thread, &table->threads)
        if (thread->is_still &&
            ruby_member(&look->ruby, thread->address, MEMBER_THREAD_NAME) != thread->name)
            look_at_thread(look, thread);
}

static void look_at_process(struct look *look)
{
    struct followed_process *followed = look->followed;
    look->ruby =
        (struct ruby){ruby_names_vm(&followed->names), followed_memory(look->recorder, followed)};
    thread_table_update(look->recorder, look->table, &look->ruby);
    vec_for_each (thread, &look->table->threads)
        if (thread->is_coroutine || needs_look(look, thread))
            look_at_thread(look, thread);
    vec_for_each (gvl, &look->table->gvls)
        look_along_queue(look, &gvl->now);
    look_for_new_names(look);
}

void wall_step(struct recorder *recorder)
{
    uint64_t tick = wall_tick_at(recorder, recorder->now);
    if (!recorder->wall.observer || tick == recorder->wall.tick)
        return;
    idle_sleep_pass(recorder, recorder->now);
    bool is_quiet = true;
    map_for_each (slot, &recorder->processes.by_serial) {
        struct look look = {.recorder = recorder, .followed = slot->pointer, .tick = tick};
        look.table = thread_table_of(recorder, look.followed);
        if (look.table && is_active(&look)) {
            look_at_process(&look);
            is_quiet = false;
        }
    }
    recorder->wall.tick = tick;
    idle_sleep_consider(recorder, is_quiet);
}

void wall_close(struct recorder *recorder, struct followed_process *followed)
{
    if (!followed->table)
        return;
    vec_for_each (thread, &followed->table->threads)
        thread_table_flush_thread(recorder, thread);
    thread_table_destroy(STEAL(followed->table));
}

void wall_flush(struct recorder *recorder, bool forget)
{
    map_for_each (slot, &recorder->processes.by_serial) {
        const struct followed_process *followed = slot->pointer;
        if (!followed->table)
            continue;
        vec_for_each (thread, &followed->table->threads) {
            thread_table_flush_thread(recorder, thread);
            if (forget)
                thread->is_still = thread->has_wait = thread->account.has_last = false;
        }
    }
}
