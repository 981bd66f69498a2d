#include "recorder/wall.h"

#include "base/clock.h"
#include "recorder/roster.h"
#include "recorder/state.h"
#include "ruby/objects.h"
#include "ruby/state.h"
#include "task_states.h"

static void take_segment(void *context, const struct segment_record *record, size_t size)
{
    struct recorder *recorder = context;
    if (!ruby_stacks_find(&recorder->ruby_stacks, record->id))
        ruby_stacks_take_segment(recorder, tracked_for(recorder, &record->header), record, size);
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

uint64_t wall_patience(const struct recorder *recorder, uint64_t timeout_ns)
{
    const struct wall *wall = &recorder->wall;
    if (!wall->observer || !recorder->tracked.live_rubies || wall->doze.is_on)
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

static struct roster *roster_of(const struct recorder *recorder, struct tracked *tracked)
{
    if (!recorder->wall.observer || tracked->state != TRACKED_RUBY || tracked->ended_ns ||
        !ruby_knows_states(ruby_names_vm(&tracked->names)))
        return NULL;
    if (!tracked->roster)
        tracked->roster = roster_create(tracked->pid);
    return tracked->roster;
}

/* A thread has no execution context while it starts and ends. */
static struct wall_thread *find_by_tid(const struct roster *roster, uint32_t tid)
{
    vec_for_each (thread, &roster->threads)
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
static bool is_of_new_thread(const struct roster *roster, const struct sample_record *record)
{
    return record->time > roster->listed_ns && !record->failure && !sample_is_frameless(record);
}

bool wall_take_sample(struct recorder *recorder, struct tracked *tracked,
                      const struct sample_record *record, const struct sighting *sighting)
{
    struct roster *roster = roster_of(recorder, tracked);
    if (!roster)
        return false;
    doze_pass(recorder, record->time);
    struct wall_thread *thread =
        record->thread ? roster_find(roster, record->thread) : find_by_tid(roster, record->tid);
    if (!thread && record->thread && roster->threads.count < RUBY_MAX_THREADS)
        thread = roster_add(recorder, roster, record->thread);
    if (!thread)
        return false;

    if (thread->is_listed || is_of_new_thread(roster, record))
        count_thread(recorder, thread);

    /* It may have been on its CPU since before the scheduler's hooks were. */
    uint8_t *task = &recorder->wall.tasks[record->tid % TASK_SLOTS];
    uint8_t unseen = TASK_UNSEEN | (__atomic_load_n(task, __ATOMIC_RELAXED) & TASK_WATCHED);
    __atomic_compare_exchange_n(task, &unseen, TASK_ON_CPU, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
    struct ledger *ledger = &thread->ledger;
    if (thread->is_still)
        ledger_extend(ledger, recorder->wall.tick);
    thread->is_still = false;
    uint64_t tick = wall_tick_at(recorder, record->time);
    ledger_fill_gap(recorder, ledger, tick);
    if (!sighting)
        ledger_skip(recorder, ledger, ledger->done + 1);
    else if (ledger->done <= tick + MAX_DRIFT)
        ledger_enter(recorder, ledger, sighting, ledger->done + 1);
    return true;
}

/* One process at one tick. */
struct look {
    struct recorder *recorder;
    struct tracked *tracked;
    struct roster *roster;
    struct ruby ruby;
    uint64_t tick;
};

static enum task_state take_task_state(const struct look *look, uint32_t tid)
{
    return __atomic_fetch_and(&look->recorder->wall.tasks[tid], ~TASK_STIRRED, __ATOMIC_SEQ_CST) &
           TASK_STATE_MASK;
}

static bool has_stirred(const struct look *look, const struct wall_thread *thread)
{
    return __atomic_load_n(&look->recorder->wall.tasks[thread->tid], __ATOMIC_SEQ_CST) &
           TASK_STIRRED;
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
    const struct wall_gvl *known = &look->roster->gvls.items[thread->gvl];
    struct ruby_gvl gvl = known->now;
    if (task == TASK_WAITING)
        return ruby_state_of_runnable(view, &gvl);
    /* The thread may have left or taken the GVL since that was read, before the task's state. */
    if (gvl.owner == view->address || !(view->is_queued || view->is_stopped))
        ruby_read_gvl(&look->ruby, known->holder, &gvl);
    return ruby_state_of_sleeper(&look->ruby, view, &gvl, leaf_of(look->recorder->profile, stack));
}

static struct sighting sight(const struct look *look, const struct wall_thread *thread,
                             const struct ruby_thread *view, enum task_state task)
{
    struct recorder *recorder = look->recorder;
    struct sample_record record = {
        .header = {RECORD_SAMPLE, sampler_generation(recorder->sampler), (__u32)look->tracked->pid,
                   look->tracked->serial},
        .time = recorder->now,
        .tid = thread->tid,
    };
    const struct label_value *labels =
        ruby_observe(recorder->wall.observer, &look->ruby, view, &record);
    struct sighting sighting = samples_describe(recorder, look->tracked, &record, labels);
    sighting.state = state_of(look, thread, view, task, sighting.stack);
    return sighting;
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
    look->roster->has_coroutines |= view->is_coroutine;
    if (!thread->tid || thread->native != view->native)
        thread->tid = (uint32_t)ruby_thread_tid(&look->ruby, view, &look->roster->tasks);
    thread->native = view->native;
    return thread->tid || (view->is_coroutine && !view->native);
}

static void look_at_thread(const struct look *look, struct wall_thread *thread)
{
    struct ledger *ledger = &thread->ledger;
    if (thread->is_still)
        ledger_extend(ledger, look->recorder->wall.tick);
    thread->is_still = false;
    if (ledger->done >= look->tick || !thread->is_listed || thread->read_at == look->tick)
        return;

    uint32_t tid = thread->tid;
    enum task_state task = take_task_state(look, tid);
    if (task == TASK_ON_CPU && !thread->is_coroutine) {
        ledger_fill_gap(look->recorder, ledger, look->tick);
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
        ledger_skip(look->recorder, ledger, look->tick);
        return;
    }
    if (task == TASK_ON_CPU) {
        ledger_fill_gap(look->recorder, ledger, look->tick);
        return;
    }

    /* If it ran meanwhile, the stack may be torn, and its last wait is the better guess. */
    struct sighting sighting = sight(look, thread, &view, task);
    thread->is_still = !has_stirred(look, thread);
    if (thread->is_still || !thread->has_wait)
        thread->wait = sighting;
    thread->has_wait = true;
    ledger_skip_losses(look->recorder, ledger, look->tick);
    ledger_enter(look->recorder, ledger, &thread->wait, look->tick);
    count_thread(look->recorder, thread);
}

/*
 * From 3.3 on, a thread whose wait is over is moved to the GVL's queue without being woken.
 * Newcomers join at the end, so the search stops at the first thread that has been there all along.
 */
static void look_along_queue(const struct look *look, const struct ruby_gvl *gvl)
{
    struct wall_thread *thread = roster_find(look->roster, gvl->last_waiter);
    for (size_t steps = 0; thread && steps < look->roster->threads.count; steps++) {
        if (thread->is_still && thread->is_queued && thread->read_at != look->tick)
            break;
        look_at_thread(look, thread);
        struct ruby_thread view;
        if (thread->read_at == look->tick)
            thread = roster_find(look->roster, thread->ahead);
        else if (ruby_read_thread(&look->ruby, thread->address, &view))
            thread = roster_find(look->roster, view.ahead);
        else
            break;
    }
}

/* An M:N thread runs on no task of its own, so it may have if any task of the process has. */
static bool has_used_cpu(const struct look *look)
{
    clockid_t clock;
    uint64_t before = look->roster->cpu_ns;
    if (clock_getcpuclockid(look->tracked->pid, &clock) == 0)
        look->roster->cpu_ns = clock_ns(clock);
    return look->roster->cpu_ns != before;
}

static bool needs_look(const struct look *look, const struct wall_thread *thread)
{
    return !thread->is_still || has_stirred(look, thread);
}

static bool is_active(const struct look *look)
{
    if ((look->roster->has_coroutines && has_used_cpu(look)) || !look->roster->is_current)
        return true;
    vec_for_each (thread, &look->roster->threads)
        if (needs_look(look, thread))
            return true;
    return false;
}

/* A thread can be named by another while it sleeps. */
static void look_for_new_names(const struct look *look)
{
    struct roster *roster = look->roster;
    if (!look->ruby.vm->walker.thread.name || look->recorder->now - roster->named_ns < NS_PER_S)
        return;
    roster->named_ns = look->recorder->now;
    vec_for_each (thread, &roster->threads)
        if (thread->is_still &&
            ruby_member(&look->ruby, thread->address, MEMBER_THREAD_NAME) != thread->name)
            look_at_thread(look, thread);
}

static void look_at_process(struct look *look)
{
    struct tracked *tracked = look->tracked;
    look->ruby =
        (struct ruby){ruby_names_vm(&tracked->names), tracked_memory(look->recorder, tracked)};
    roster_update(look->recorder, look->roster, &look->ruby);
    vec_for_each (thread, &look->roster->threads)
        if (thread->is_coroutine || needs_look(look, thread))
            look_at_thread(look, thread);
    vec_for_each (gvl, &look->roster->gvls)
        look_along_queue(look, &gvl->now);
    look_for_new_names(look);
}

void wall_step(struct recorder *recorder)
{
    uint64_t tick = wall_tick_at(recorder, recorder->now);
    if (!recorder->wall.observer || tick == recorder->wall.tick)
        return;
    doze_pass(recorder, recorder->now);
    bool is_quiet = true;
    map_for_each (slot, &recorder->tracked.by_serial) {
        struct look look = {.recorder = recorder, .tracked = slot->pointer, .tick = tick};
        look.roster = roster_of(recorder, look.tracked);
        if (look.roster && is_active(&look)) {
            look_at_process(&look);
            is_quiet = false;
        }
    }
    recorder->wall.tick = tick;
    doze_consider(recorder, is_quiet);
}

void wall_close(struct recorder *recorder, struct tracked *tracked)
{
    if (!tracked->roster)
        return;
    vec_for_each (thread, &tracked->roster->threads)
        roster_flush_thread(recorder, thread);
    roster_destroy(STEAL(tracked->roster));
}

void wall_flush(struct recorder *recorder, bool forget)
{
    map_for_each (slot, &recorder->tracked.by_serial) {
        const struct tracked *tracked = slot->pointer;
        if (!tracked->roster)
            continue;
        vec_for_each (thread, &tracked->roster->threads) {
            roster_flush_thread(recorder, thread);
            if (forget)
                thread->is_still = thread->has_wait = thread->ledger.has_last = false;
        }
    }
}
