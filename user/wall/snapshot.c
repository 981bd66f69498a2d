#include "wall/snapshot.h"

#include "base/clock.h"
#include "naming/ruby_stacks.h"
#include "naming/thread_names.h"
#include "process/examine.h"
#include "process/memory.h"
#include "ruby/attach.h"
#include "ruby/observer.h"
#include "ruby/state.h"

#define METHOD_SLOTS 8192

/* The process runs on meanwhile, so what it changes is read until it makes sense. */
#define ATTEMPTS 20

struct snapshot_reader {
    struct snapshot *snapshot;
    struct process_table table; /* of one process, and without a sampler */
    struct followed_process *process;
    struct examiner examiner;
    struct ruby_stacks stacks;
    struct thread_names thread_names;
    ruby_frames frames;
    bool owns_list;
    struct ruby ruby;
    struct ruby_observer *observer;
    struct id_slot *methods;
    struct proc_tasks tasks;
    VEC(struct ruby_thread) views; /* one for each of the snapshot's threads */
};

static void reader_deinit(struct snapshot_reader *reader)
{
    vec_deinit(&reader->views);
    proc_tasks_deinit(&reader->tasks);
    ruby_observer_destroy(reader->observer);
    free(reader->methods);
    thread_names_forget(&reader->thread_names);
    vec_deinit(&reader->frames);
    ruby_stacks_forget(&reader->stacks);
    examiner_deinit(&reader->examiner);
    process_table_deinit(&reader->table);
}

static void note_shortcoming(void *context, const char *text)
{
    profile_note(context, "%s", text);
}

static bool attach(struct snapshot_reader *reader, struct error *err)
{
    struct followed_process *process = reader->process;
    struct ruby_image image;
    struct ruby_vm vm;
    if (!examiner_find_image(&reader->examiner, process->pid, true, &image, err))
        return false;
    if (!image.binary)
        return fail(err, "process %d is not Ruby. `rbpf ps` lists those that are", process->pid);
    process->vm_file = image.file;
    if (!followed_open_memory(process, err))
        return false;
    enum attach_outcome outcome = ruby_attach(&vm, &image, &process->memory.memory, err);
    if (outcome == ATTACH_TOO_EARLY || outcome == ATTACH_TOO_LATE)
        fail(err, "its VM is starting or ending. Try again");
    else if (outcome == ATTACH_DONE && !ruby_knows_states(&vm))
        fail(err, "its threads fail the self-check. Install its debug symbols, or use --btf");
    if (outcome != ATTACH_DONE || !ruby_knows_states(&vm))
        return fail_within(err, "cannot read process %d, Ruby %s", process->pid,
                           image.binary->version);

    /* A main thread without frames will get none to check while we look. */
    vm.frames_checked = true;
    ruby_names_init(&process->names, &vm);
    ruby_vm_shortcomings(&vm, note_shortcoming, &reader->snapshot->profile);
    memcpy(reader->snapshot->version, image.binary->version, sizeof(reader->snapshot->version));
    reader->ruby = followed_ruby(process);
    followed_set_state(process, PROCESS_RUBY);
    return true;
}

static void take_segment(void *context, const struct segment_record *record, size_t size)
{
    struct snapshot_reader *reader = context;
    ruby_stacks_take_segment(&reader->stacks, reader->process, record, size);
}

/* Returns whether the stack is whole. */
static bool read_stack(struct snapshot_reader *reader, const struct ruby_thread *view,
                       struct snapshot_thread *thread)
{
    struct sample_record record = {.time = monotonic_ns(), .tid = thread->tid};
    record.header.serial = reader->process->serial;
    ruby_observe(reader->observer, &reader->ruby, view, &record);
    thread->name = thread_names_of(&reader->thread_names, reader->process, &record);
    unsigned reasons = ruby_stacks_unfold(&reader->stacks, &record, &reader->frames);
    thread->frames.count = 0;
    vec_for_each (frame, &reader->frames)
        vec_push(&thread->frames, frame->frame);
    return !(reasons & ~REASON_BIT(REASON_TOO_DEEP));
}

/* /proc does not tell whether a runnable thread has a CPU, so it is taken to. */
static enum thread_state state_of(const struct snapshot_reader *reader,
                                  const struct ruby_thread *view, const struct ruby_gvl *gvl,
                                  const struct snapshot_thread *thread)
{
    const struct profile *profile = &reader->snapshot->profile;
    const id_list *frames = &thread->frames;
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

static void add_thread(struct snapshot_reader *reader, const struct ruby_thread *view,
                       const struct ruby_gvl *gvl, uint32_t ractor)
{
    struct snapshot_thread thread = {
        .tid = (uint32_t)ruby_thread_tid(&reader->ruby, view, &reader->tasks),
        .ractor = ractor,
        .holds_gvl = gvl->owner == view->address,
        .waits_for_mutex = view->mutex,
    };
    for (size_t attempt = 0; attempt < ATTEMPTS; attempt++)
        if (read_stack(reader, view, &thread))
            break;
    thread.state = state_of(reader, view, gvl, &thread);
    vec_push(&reader->snapshot->threads, thread);
}

/* The states are read first and together, since stacks take far longer. */
static bool add_threads_of(struct snapshot_reader *reader, uint64_t holder, uint32_t ractor)
{
    address_list addresses = {0};
    bool listed = false;
    for (size_t attempt = 0; !listed && attempt < ATTEMPTS; attempt++)
        listed = ruby_list_threads(&reader->ruby, holder, &addresses);
    struct ruby_gvl gvl;
    ruby_read_gvl(&reader->ruby, holder, &gvl);
    size_t first = reader->views.count;
    vec_for_each (address, &addresses) {
        struct ruby_thread view;
        if (ruby_read_thread(&reader->ruby, *address, &view) &&
            (reader->owns_list || ruby_thread_tid(&reader->ruby, &view, &reader->tasks)))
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
    for (size_t attempt = 0; !whole && attempt < ATTEMPTS; attempt++)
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
        if (threads[i].waits_for_mutex)
            threads[i].mutex_holder = map_get(
                &by_identity, ruby_mutex_holder(&reader->ruby, reader->views.items[i].mutex));
    map_deinit(&by_identity);
}

bool snapshot_take(struct snapshot *snapshot, pid_t pid, const char *btf_path, struct error *err)
{
    *snapshot = (struct snapshot){0};
    profile_init(&snapshot->profile);
    CLEANUP(reader_deinit)
    struct snapshot_reader reader = {
        .snapshot = snapshot,
        .table = {.profile = &snapshot->profile, .now = monotonic_ns()},
        .stacks = {.profile = &snapshot->profile},
    };
    reader.process = process_table_add(&reader.table, pid, 1);
    if (!examiner_init(&reader.examiner, &reader.table, 0, btf_path, err) || !attach(&reader, err))
        return false;

    proc_tasks_init(&reader.tasks, pid);
    reader.owns_list = ruby_owns_thread_list(pid);
    reader.methods = xcalloc(METHOD_SLOTS, sizeof(*reader.methods));
    reader.observer = ruby_observer_create(&(struct ruby_observer_options){
        .methods = reader.methods,
        .method_slot_mask = METHOD_SLOTS - 1,
        .segment = take_segment,
        .context = &reader,
    });
    add_all_threads(&reader);
    find_mutex_holders(&reader);
    return snapshot->threads.count || fail(err, "process %d has exited", pid);
}

void snapshot_deinit(struct snapshot *snapshot)
{
    vec_for_each (thread, &snapshot->threads)
        vec_deinit(&thread->frames);
    vec_deinit(&snapshot->threads);
    profile_deinit(&snapshot->profile);
}

bool snapshot_is_deadlocked(const struct snapshot *snapshot, const struct snapshot_thread *thread)
{
    const struct snapshot_thread *holder = thread;
    for (size_t steps = 0; steps < snapshot->threads.count; steps++) {
        holder = holder->state == STATE_LOCK ? holder->mutex_holder : NULL;
        if (!holder || holder == thread)
            return holder;
    }
    return false;
}
