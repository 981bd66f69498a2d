#include "process/table.h"

#include "base/clock.h"
#include "base/text.h"
#include "proc/container.h"
#include "process/examine.h"
#include "recorder/state.h"
#include "wall/thread_table.h"

/* A process is sampled while it comes apart, after the kernel has announced its exit. */
#define LINGER_NS NS_PER_S

/*
 * Programs set their title early, and a short one may never wake the loader again. So at first it
 * is read at every step. Then the pause grows with their age, up to a limit that grows with their
 * number.
 */
#define TITLE_YOUTH_NS (100 * NS_PER_MS)
#define TITLE_PAUSE_BASE_NS (5 * NS_PER_S)
#define TITLE_PAUSE_PER_RUBY_NS (100 * NS_PER_MS)

/* For the method names of all processes together. */
#define MAX_NAME_BYTES (32 << 20)

struct followed_process *followed_create(struct recorder *recorder, pid_t pid, uint64_t serial)
{
    struct followed_process *followed = xmalloc(sizeof(*followed));
    *followed = (struct followed_process){.pid = pid, .serial = serial, .born_ns = recorder->now};
    map_put(&recorder->processes.by_serial, serial, followed);
    map_put(&recorder->processes.by_pid, (uint64_t)pid, followed);
    examine_again(recorder, followed);
    return followed;
}

static void destroy(struct followed_process *followed)
{
    thread_table_destroy(followed->table);
    usage_meter_destroy(followed->meter);
    vec_deinit(&followed->held);
    ruby_names_deinit(&followed->names);
    proc_memory_close(&followed->memory);
    process_deinit(&followed->description);
    free(followed);
}

void process_table_deinit(struct process_table *table)
{
    map_for_each (slot, &table->by_serial)
        destroy(slot->pointer);
    map_deinit(&table->by_serial);
    map_deinit(&table->by_pid);
}

void followed_set_state(struct recorder *recorder, struct followed_process *followed,
                        enum process_state state)
{
    if (!followed->ended_ns)
        recorder->processes.live_rubies +=
            (state == PROCESS_RUBY) - (followed->state == PROCESS_RUBY);
    followed->state = state;
    if (state == PROCESS_RUBY)
        idle_sleep_end(recorder, recorder->now);
}

void followed_set_root(struct recorder *recorder, struct followed_process *followed)
{
    if (!followed->is_root && !followed->ended_ns)
        recorder->processes.live_roots++;
    followed->is_root = true;
}

static void end(struct recorder *recorder, struct followed_process *followed)
{
    if (followed->ended_ns)
        return;
    wall_close(recorder, followed);
    usage_close(recorder, followed);
    followed->ended_ns = recorder->now;
    recorder->processes.live_roots -= followed->is_root;
    recorder->processes.live_rubies -= followed->state == PROCESS_RUBY;
    proc_memory_close(&followed->memory);
}

struct followed_process *followed_follow(struct recorder *recorder, pid_t pid, struct error *err)
{
    uint64_t serial = hash_mix(monotonic_ns(), (uint64_t)pid) | 1;
    if (!sampler_follow(recorder->sampler, pid, serial, err))
        return NULL;
    struct followed_process *followed = followed_create(recorder, pid, serial);
    /* If it ended before BPF knew of it, no record will say so. */
    if (!proc_is_alive(pid))
        end(recorder, followed);
    return followed;
}

void followed_abandon(struct recorder *recorder, struct followed_process *followed)
{
    sampler_forget(recorder->sampler, followed->pid, followed->serial);
    end(recorder, followed);
}

struct followed_process *followed_for(struct recorder *recorder, const struct record_header *record)
{
    struct followed_process *followed = map_get(&recorder->processes.by_serial, record->serial);
    if (followed)
        return followed;
    /* Ruby or not, it must be examined before its stacks are of any use. */
    struct error ignored;
    sampler_set_target(recorder->sampler, record->serial, NULL, &ignored);
    ruby_stacks_ask_again(&recorder->ruby_stacks);
    return followed_create(recorder, (pid_t)record->pid, record->serial);
}

static void take_fork(struct recorder *recorder, const struct process_record *event,
                      struct followed_process *parent)
{
    if (event->inherited && (!parent || parent->state == PROCESS_EXAMINING)) {
        followed_for(recorder, &event->header);
        return;
    }
    struct followed_process *child =
        followed_create(recorder, (pid_t)event->header.pid, event->header.serial);
    child->parent = event->parent;
    if (!event->inherited)
        return;
    followed_set_state(recorder, child, parent->state);
    if (parent->state == PROCESS_RUBY) {
        memcpy(child->version, parent->version, sizeof(child->version));
        child->vm_file = parent->vm_file;
        ruby_names_init_fork(&child->names, &parent->names);
        native_inherit(recorder, child, parent);
    }
}

static void take_exec(struct recorder *recorder, const struct process_record *event,
                      struct followed_process *before)
{
    struct followed_process *after =
        followed_create(recorder, (pid_t)event->header.pid, event->header.serial);
    after->began_with_exec = true;
    if (before && before->is_root)
        followed_set_root(recorder, after);
    if (before)
        end(recorder, before);
}

void followed_take_event(struct recorder *recorder, const struct process_record *event)
{
    const struct map *by_serial = &recorder->processes.by_serial;
    struct followed_process *known = map_get(by_serial, event->header.serial);
    if (event->header.kind == RECORD_EXIT)
        end(recorder, known ? known : followed_for(recorder, &event->header));
    else if (!known && event->header.kind == RECORD_FORK)
        take_fork(recorder, event, map_get(by_serial, event->parent));
    else if (!known)
        take_exec(recorder, event, map_get(by_serial, event->parent));
}

static bool is_known(void *context, uint64_t serial)
{
    const struct recorder *recorder = context;
    return map_get(&recorder->processes.by_serial, serial);
}

/* Whether the pid still runs this program, even if no record has said otherwise yet. */
static bool is_current(const struct recorder *recorder, const struct followed_process *followed)
{
    struct followed now = sampler_followed(recorder->sampler, followed->pid);
    return now.serial == followed->serial && !now.exited;
}

/* Those that hold more than the average give theirs up, so a small process keeps its own. */
static void bound_names(const struct process_table *table, uint64_t now)
{
    size_t total = 0;
    map_for_each (slot, &table->by_serial) {
        struct ruby_names *names = &((struct followed_process *)slot->pointer)->names;
        ruby_names_age(names, now);
        total += ruby_names_bytes(names);
    }
    if (total <= MAX_NAME_BYTES)
        return;
    map_for_each (slot, &table->by_serial) {
        struct ruby_names *names = &((struct followed_process *)slot->pointer)->names;
        if (ruby_names_bytes(names) >= total / table->by_serial.count)
            ruby_names_forget(names);
    }
}

void followed_sweep(struct recorder *recorder, bool events_lost)
{
    struct process_table *table = &recorder->processes;
    VEC(struct followed_process *) gone = {0};
    map_for_each (slot, &table->by_serial) {
        struct followed_process *followed = slot->pointer;
        if (events_lost && !followed->ended_ns && !is_current(recorder, followed))
            end(recorder, followed);
        if (followed->ended_ns && recorder->now - followed->ended_ns > LINGER_NS)
            vec_push(&gone, followed);
    }
    vec_for_each (each, &gone) {
        struct followed_process *followed = *each;
        sampler_forget(recorder->sampler, followed->pid, followed->serial);
        map_remove(&table->by_serial, followed->serial);
        if (map_get(&table->by_pid, (uint64_t)followed->pid) == followed)
            map_remove(&table->by_pid, (uint64_t)followed->pid);
        native_forget(recorder, followed);
        destroy(followed);
    }
    vec_deinit(&gone);
    bound_names(table, recorder->now);
    if (events_lost)
        sampler_forget_unknown(recorder->sampler, is_known, recorder);
}

const struct memory *followed_memory(struct recorder *recorder, struct followed_process *followed)
{
    struct error ignored;
    if (!followed->memory.memory.read &&
        !(mapped_file_open_memory(followed->vm_file, followed->pid, &followed->memory, &ignored) &&
          is_current(recorder, followed)))
        proc_memory_close(&followed->memory);
    return &followed->memory.memory;
}

/* Until a process says otherwise, it is like the nearest ancestor that is in the profile. */
static struct process first_description(const struct recorder *recorder,
                                        const struct followed_process *followed)
{
    const struct followed_process *ancestor = followed;
    while (ancestor && !ancestor->process)
        ancestor = map_get(&recorder->processes.by_serial, ancestor->parent);
    struct process process = ancestor ? ancestor->description : (struct process){0};
    process.pid = (uint32_t)followed->pid;
    process.identity = followed->serial;
    process.ruby = followed->version;
    return process;
}

static void enter_in_profile(struct recorder *recorder, struct followed_process *followed)
{
    followed->process = profile_add_process(recorder->profile, &followed->description);
    followed->generation = recorder->profile->generation;
}

uint32_t followed_profile_id(struct recorder *recorder, struct followed_process *followed)
{
    if (followed->process && followed->generation != recorder->profile->generation)
        enter_in_profile(recorder, followed);
    uint64_t age = recorder->now - followed->born_ns;
    uint64_t pause = age < TITLE_YOUTH_NS ? 0 : age / 4;
    uint64_t limit =
        TITLE_PAUSE_BASE_NS + recorder->processes.live_rubies * TITLE_PAUSE_PER_RUBY_NS;
    pause = pause > limit ? limit : pause;
    if (followed->process && recorder->now - followed->titled_ns <= pause)
        return followed->process;
    followed->titled_ns = recorder->now;

    AUTO_FREE char *title = followed->ended_ns ? NULL : proc_title(followed->pid);
    AUTO_FREE char *cgroup =
        title && (!followed->process || followed->moved) ? proc_cgroup(followed->pid) : NULL;
    struct container container = container_of(cgroup);
    followed->moved = false;
    struct process process =
        followed->process ? followed->description : first_description(recorder, followed);
    bool changed =
        title && (cgroup || !text_equal(title, process.title)) && is_current(recorder, followed);
    if (changed)
        process.title = title;
    if (changed && cgroup) {
        process.cgroup = cgroup;
        process.container = container.id[0] ? container.id : NULL;
        process.pod = container.pod[0] ? container.pod : NULL;
    }
    if (followed->process && !changed)
        return followed->process;
    process = process_copy(&process);
    process_deinit(&followed->description);
    followed->description = process;
    if (followed->process)
        profile_update_process(recorder->profile, followed->process, &process);
    else
        enter_in_profile(recorder, followed);
    return followed->process;
}

void followed_carry_over(struct recorder *recorder)
{
    map_for_each (slot, &recorder->processes.by_serial) {
        struct followed_process *followed = slot->pointer;
        if (followed->process)
            enter_in_profile(recorder, followed);
    }
}
