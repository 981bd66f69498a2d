#include "wall/snapshot.h"

#include "ruby/state.h"
#include "wall/snapshot_fibers.h"

/* /proc does not tell whether a runnable thread has a CPU, so it is taken to. */
static enum thread_state state_of(const struct snapshot_reader *reader,
                                  const struct ruby_thread *view, const struct ruby_gvl *gvl,
                                  const struct snapshot_thread *thread)
{
    const struct profile *profile = &reader->snapshot->profile;
    const id_list *frames = &thread->stack.frames;
    const struct frame *leaf =
        &profile->frames.items[frames->count ? frames->items[frames->count - 1] : 0];
    if (proc_task_is_stopped(reader->process->pid,
                             thread->tid ? (pid_t)thread->tid : reader->process->pid))
        return STATE_STOPPED;
    if (!thread->tid || proc_task_state(reader->process->pid, (pid_t)thread->tid) != 'R')
        return ruby_state_of_sleeper(&reader->ruby, view, gvl, profile_text(profile, leaf->name));
    if (thread->holds_gvl)
        return ruby_state_of_owner(&reader->ruby, view);
    return view->is_queued || !view->is_stopped ? STATE_GVL_WAIT : STATE_NOGVL;
}

/* The fiber that the thread was seen in may have ended since, and then the next one is taken. */
static void read_stack(struct snapshot_reader *reader, struct ruby_thread *view,
                       struct snapshot_thread *thread)
{
    for (size_t attempt = 0; attempt < SNAPSHOT_ATTEMPTS; attempt++) {
        struct sample_record record = {.tid = thread->tid};
        bool is_whole = snapshot_read_stack(reader, view, &record, &thread->stack);
        thread->name = thread_names_of(&reader->thread_names, reader->process, &record);
        struct ruby_thread now;
        if (is_whole || !ruby_read_thread(&reader->ruby, view->address, &now))
            return;
        view->ec = now.ec;
    }
}

static void add_thread(struct snapshot_reader *reader, struct ruby_thread *view,
                       const struct ruby_gvl *gvl, uint32_t ractor)
{
    struct snapshot_thread thread = {
        .tid = (uint32_t)ruby_thread_tid(&reader->ruby, view, &reader->tasks),
        .ractor = ractor,
        .holds_gvl = gvl->owner == view->address,
        .has_scheduler = view->has_scheduler,
    };
    read_stack(reader, view, &thread);
    thread.state = state_of(reader, view, gvl, &thread);
    vec_push(&reader->snapshot->threads, thread);
}

/* The states are read first and together, since stacks take far longer. */
static bool add_threads_of(struct snapshot_reader *reader, uint64_t holder, uint32_t ractor)
{
    bool owns_list = ruby_owns_thread_list(reader->process->pid);
    address_list addresses = {0};
    bool listed = false;
    for (size_t attempt = 0; !listed && attempt < SNAPSHOT_ATTEMPTS; attempt++)
        listed = ruby_list_threads(&reader->ruby, holder, &addresses);
    struct ruby_gvl gvl;
    ruby_read_gvl(&reader->ruby, holder, &gvl);
    size_t first = reader->views.count;
    vec_for_each (address, &addresses) {
        struct ruby_thread view;
        if (ruby_read_thread(&reader->ruby, *address, &view) &&
            (owns_list || ruby_thread_tid(&reader->ruby, &view, &reader->tasks)))
            vec_push(&reader->views, view);
    }
    vec_deinit(&addresses);
    for (size_t i = first; i < reader->views.count; i++)
        add_thread(reader, &reader->views.items[i], &gvl, ractor);
    return listed;
}

static void add_all_threads(struct snapshot_reader *reader)
{
    address_list holders = {0};
    bool whole = false;
    for (size_t attempt = 0; !whole && attempt < SNAPSHOT_ATTEMPTS; attempt++)
        whole = ruby_list_gvl_holders(&reader->ruby, &holders);
    for (uint32_t i = 0; i < holders.count; i++)
        whole &= add_threads_of(reader, holders.items[i], i + 1);
    vec_deinit(&holders);
    if (!whole)
        profile_note(&reader->snapshot->profile,
                     "threads kept starting or ending: some are missing");
}

static void find_mutex_holders(const struct snapshot_reader *reader)
{
    struct snapshot_thread *threads = reader->snapshot->threads.items;
    struct map by_identity = {0};
    for (size_t i = 0; i < reader->views.count; i++) {
        const struct ruby_thread *view = &reader->views.items[i];
        map_put(&by_identity, view->address, &threads[i]);
        map_put(&by_identity, ruby_thread_fiber(&reader->ruby, view), &threads[i]);
    }
    map_remove(&by_identity, 0);
    for (size_t i = 0; i < reader->views.count; i++)
        if (reader->views.items[i].mutex)
            threads[i].mutex_holder = map_get(
                &by_identity, ruby_mutex_holder(&reader->ruby, reader->views.items[i].mutex));
    map_deinit(&by_identity);
}

static bool is_in_ring(const struct snapshot *snapshot, const struct snapshot_thread *thread)
{
    const struct snapshot_thread *holder = thread;
    for (size_t steps = 0; steps < snapshot->threads.count; steps++) {
        holder = holder->state == STATE_LOCK ? holder->mutex_holder : NULL;
        if (!holder || holder == thread)
            return holder;
    }
    return false;
}

static void note_missing_context(struct snapshot *snapshot)
{
    size_t count = 0;
    vec_for_each (thread, &snapshot->threads) {
        count += thread->stack.lacks_context;
        for (size_t i = 1; i < thread->fibers.count; i++)
            count += thread->fibers.items[i]->stack.lacks_context;
    }
    if (count)
        profile_note(&snapshot->profile, "some of the context of %zu %s could not be read", count,
                     count == 1 ? "stack" : "stacks");
}

/* The heap takes longest, so it is walked first: all that is shown is then of about one moment. */
bool snapshot_take(struct snapshot *snapshot, pid_t pid, const struct snapshot_options *options,
                   struct error *err)
{
    *snapshot = (struct snapshot){.pid = pid, .has_fibers = options->fibers};
    profile_init(&snapshot->profile);
    CLEANUP(snapshot_reader_deinit) struct snapshot_reader reader;
    if (!snapshot_reader_init(&reader, snapshot, pid, options, err))
        return false;
    CLEANUP(found_fibers_deinit) struct found_fibers found = {0};
    if (options->fibers && !snapshot_find_fibers(&reader, &found, err))
        return false;

    add_all_threads(&reader);
    find_mutex_holders(&reader);
    vec_for_each (thread, &snapshot->threads)
        thread->is_deadlocked = is_in_ring(snapshot, thread);
    if (options->fibers)
        snapshot_add_fibers(&reader, &found);
    note_missing_context(snapshot);
    snapshot->title = proc_title(pid);
    return snapshot->threads.count || fail(err, "process %d has exited", pid);
}

void snapshot_deinit(struct snapshot *snapshot)
{
    vec_for_each (thread, &snapshot->threads) {
        vec_for_each (fiber, &thread->fibers) {
            vec_deinit(&(*fiber)->stack.frames);
            free(*fiber);
        }
        vec_deinit(&thread->fibers);
        vec_deinit(&thread->stack.frames);
    }
    vec_deinit(&snapshot->threads);
    free(snapshot->title);
    profile_deinit(&snapshot->profile);
}
