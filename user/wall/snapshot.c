#include "wall/snapshot.h"

#include <bpf/btf.h>

#include "base/clock.h"
#include "recorder/state.h"
#include "ruby/attach.h"
#include "ruby/state.h"

#define METHOD_SLOTS 8192

/* The process runs on meanwhile, so what it changes is read until it makes sense. */
#define ATTEMPTS 20

/* Frames are named as the recorder names them, by one that has a single process and no sampler. */
struct taker {
    struct snapshot *snapshot;
    struct recorder recorder;
    struct followed_process followed;
    struct ruby ruby;
    struct ruby_observer *observer;
    struct id_slot *methods;
    struct proc_tasks tasks;
    VEC(struct ruby_thread) views; /* one for each of the snapshot's threads */
};

static void taker_deinit(struct taker *taker)
{
    struct recorder *recorder = &taker->recorder;
    vec_deinit(&taker->views);
    proc_tasks_deinit(&taker->tasks);
    ruby_observer_destroy(taker->observer);
    free(taker->methods);
    ruby_names_deinit(&taker->followed.names);
    proc_memory_close(&taker->followed.memory);
    thread_names_forget(&recorder->thread_names);
    sample_builder_forget(&recorder->samples);
    ruby_stacks_deinit(&recorder->ruby_stacks);
    examiner_deinit(&recorder->examiner);
    btf__free(recorder->given_btf);
}

static void note_shortcoming(void *context, const char *text)
{
    profile_note(context, "%s", text);
}

static bool attach(struct taker *taker, struct error *err)
{
    struct followed_process *followed = &taker->followed;
    struct ruby_image image;
    struct ruby_vm vm;
    if (!ruby_find_image(&taker->recorder.examiner.binaries, followed->pid, &image, err))
        return false;
    if (!image.binary)
        return fail(err, "process %d is not Ruby. `rbpf ps` lists those that are", followed->pid);
    if (!mapped_file_open_memory(image.file, followed->pid, &followed->memory, err))
        return false;
    enum attach_outcome outcome = ruby_attach(&vm, &image, &followed->memory.memory, err);
    if (outcome == ATTACH_TOO_EARLY)
        fail(err, "its VM is starting or ending. Try again");
    else if (outcome == ATTACH_DONE && !ruby_knows_states(&vm))
        fail(err, "its threads fail the self-check. Install its debug symbols, or use --btf");
    if (outcome != ATTACH_DONE || !ruby_knows_states(&vm))
        return fail_within(err, "cannot read process %d, Ruby %s", followed->pid,
                           image.binary->version);

    /* A main thread without frames will get none to check while we look. */
    vm.frames_checked = true;
    ruby_names_init(&followed->names, &vm);
    ruby_vm_shortcomings(&vm, note_shortcoming, &taker->snapshot->profile);
    memcpy(taker->snapshot->version, image.binary->version, sizeof(taker->snapshot->version));
    taker->ruby = (struct ruby){ruby_names_vm(&followed->names), &followed->memory.memory};
    return true;
}

static void take_segment(void *context, const struct segment_record *record, size_t size)
{
    struct taker *taker = context;
    ruby_stacks_take_segment(&taker->recorder, &taker->followed, record, size);
}

/* Returns whether the stack is whole. */
static bool read_stack(struct taker *taker, const struct ruby_thread *view,
                       struct snapshot_thread *thread)
{
    struct recorder *recorder = &taker->recorder;
    struct sample_record record = {.time = monotonic_ns(), .tid = thread->tid};
    record.header.serial = taker->followed.serial;
    ruby_observe(taker->observer, &taker->ruby, view, &record);
    thread->name = thread_names_of(recorder, &taker->followed, &record);
    unsigned reasons = samples_unfold_ruby(recorder, &record);
    thread->frames.count = 0;
    vec_for_each (frame, &recorder->samples.ruby)
        vec_push(&thread->frames, frame->frame);
    return !(reasons & ~REASON_BIT(REASON_TOO_DEEP));
}

/* /proc does not tell whether a runnable thread has a CPU, so it is taken to. */
static enum thread_state state_of(const struct taker *taker, const struct ruby_thread *view,
                                  const struct ruby_gvl *gvl, const struct snapshot_thread *thread)
{
    const struct profile *profile = &taker->snapshot->profile;
    const id_list *frames = &thread->frames;
    const struct frame *leaf =
        &profile->frames.items[frames->count ? frames->items[frames->count - 1] : 0];
    if (!thread->tid || proc_task_state(taker->followed.pid, (pid_t)thread->tid) != 'R')
        return ruby_state_of_sleeper(&taker->ruby, view, gvl, profile_text(profile, leaf->name));
    if (thread->holds_gvl)
        return ruby_state_of_owner(&taker->ruby, view);
    return view->is_queued || !view->is_stopped ? STATE_GVL_WAIT : STATE_NOGVL;
}

static void add_thread(struct taker *taker, const struct ruby_thread *view,
                       const struct ruby_gvl *gvl, uint32_t ractor)
{
    struct snapshot_thread thread = {
        .tid = (uint32_t)ruby_thread_tid(&taker->ruby, view, &taker->tasks),
        .ractor = ractor,
        .holds_gvl = gvl->owner == view->address,
        .waits_for_mutex = view->mutex,
    };
    for (size_t attempt = 0; attempt < ATTEMPTS; attempt++)
        if (read_stack(taker, view, &thread))
            break;
    thread.state = state_of(taker, view, gvl, &thread);
    vec_push(&taker->snapshot->threads, thread);
}

/* The states are read first and together, since stacks take far longer. */
static bool add_threads_of(struct taker *taker, uint64_t holder, uint32_t ractor)
{
    address_list addresses = {0};
    bool listed = false;
    for (size_t attempt = 0; !listed && attempt < ATTEMPTS; attempt++)
        listed = ruby_list_threads(&taker->ruby, holder, &addresses);
    struct ruby_gvl gvl;
    ruby_read_gvl(&taker->ruby, holder, &gvl);
    size_t first = taker->views.count;
    vec_for_each (address, &addresses) {
        struct ruby_thread view;
        if (ruby_read_thread(&taker->ruby, *address, &view))
            vec_push(&taker->views, view);
    }
    vec_deinit(&addresses);
    for (size_t i = first; i < taker->views.count; i++)
        add_thread(taker, &taker->views.items[i], &gvl, ractor);
    return listed;
}

static void add_all_threads(struct taker *taker)
{
    address_list holders = {0};
    bool whole = false;
    for (size_t attempt = 0; !whole && attempt < ATTEMPTS; attempt++)
        whole = ruby_list_gvl_holders(&taker->ruby, &holders);
    for (uint32_t i = 0; i < holders.count; i++)
        whole &= add_threads_of(taker, holders.items[i], i + 1);
    vec_deinit(&holders);
    if (!whole)
        profile_note(&taker->snapshot->profile,
                     "threads kept starting or ending: some are missing");
}

static void find_mutex_holders(const struct taker *taker)
{
    struct snapshot_thread *threads = taker->snapshot->threads.items;
    struct map by_identity = {0};
    for (size_t i = 0; i < taker->views.count; i++) {
        const struct ruby_thread *view = &taker->views.items[i];
        map_put(&by_identity, view->address, &threads[i]);
        map_put(&by_identity, ruby_thread_fiber(&taker->ruby, view), &threads[i]);
    }
    map_remove(&by_identity, 0);
    for (size_t i = 0; i < taker->views.count; i++)
        if (threads[i].waits_for_mutex)
            threads[i].mutex_holder =
                map_get(&by_identity, ruby_mutex_holder(&taker->ruby, taker->views.items[i].mutex));
    map_deinit(&by_identity);
}

bool snapshot_take(struct snapshot *snapshot, pid_t pid, const char *btf_path, struct error *err)
{
    *snapshot = (struct snapshot){0};
    profile_init(&snapshot->profile);
    CLEANUP(taker_deinit)
    struct taker taker = {
        .snapshot = snapshot,
        .recorder = {.profile = &snapshot->profile},
        .followed = {.pid = pid, .serial = 1, .state = PROCESS_RUBY},
    };
    if (btf_path && !(taker.recorder.given_btf = layout_read_btf(btf_path, err)))
        return false;
    taker.recorder.examiner.binaries.given = taker.recorder.given_btf;
    if (!attach(&taker, err))
        return false;

    proc_tasks_init(&taker.tasks, pid);
    taker.methods = xcalloc(METHOD_SLOTS, sizeof(*taker.methods));
    taker.observer = ruby_observer_create(&(struct ruby_observer_options){
        .methods = taker.methods,
        .method_slot_mask = METHOD_SLOTS - 1,
        .segment = take_segment,
        .context = &taker,
    });
    add_all_threads(&taker);
    find_mutex_holders(&taker);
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
