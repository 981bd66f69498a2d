#include "recorder/tracked.h"

#include "base/clock.h"
#include "base/text.h"
#include "proc/container.h"
#include "recorder/examine.h"
#include "recorder/roster.h"
#include "recorder/state.h"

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

struct tracked *tracked_create(struct recorder *recorder, pid_t pid, uint64_t serial)
{
    struct tracked *tracked = xmalloc(sizeof(*tracked));
    *tracked = (struct tracked){.pid = pid, .serial = serial, .born_ns = recorder->now};
    map_put(&recorder->tracked.by_serial, serial, tracked);
    map_put(&recorder->tracked.by_pid, (uint64_t)pid, tracked);
    examine_again(recorder, tracked);
    return tracked;
}

static void destroy(struct tracked *tracked)
{
    roster_destroy(tracked->roster);
    usage_meter_destroy(tracked->meter);
    vec_deinit(&tracked->held);
    ruby_names_deinit(&tracked->names);
    proc_memory_close(&tracked->memory);
    free(tracked);
}

void tracked_table_deinit(struct tracked_table *table)
{
    map_for_each (slot, &table->by_serial)
        destroy(slot->pointer);
    map_deinit(&table->by_serial);
    map_deinit(&table->by_pid);
}

void tracked_set_state(struct recorder *recorder, struct tracked *tracked, enum tracked_state state)
{
    if (!tracked->ended_ns)
        recorder->tracked.live_rubies += (state == TRACKED_RUBY) - (tracked->state == TRACKED_RUBY);
    tracked->state = state;
    if (state == TRACKED_RUBY)
        doze_end(recorder, recorder->now);
}

void tracked_set_root(struct recorder *recorder, struct tracked *tracked)
{
    if (!tracked->is_root && !tracked->ended_ns)
        recorder->tracked.live_roots++;
    tracked->is_root = true;
}

static void end(struct recorder *recorder, struct tracked *tracked)
{
    if (tracked->ended_ns)
        return;
    wall_close(recorder, tracked);
    usage_close(recorder, tracked);
    tracked->ended_ns = recorder->now;
    recorder->tracked.live_roots -= tracked->is_root;
    recorder->tracked.live_rubies -= tracked->state == TRACKED_RUBY;
    proc_memory_close(&tracked->memory);
}

struct tracked *tracked_follow(struct recorder *recorder, pid_t pid, struct error *err)
{
    uint64_t serial = hash_mix(monotonic_ns(), (uint64_t)pid) | 1;
    if (!sampler_follow(recorder->sampler, pid, serial, err))
        return NULL;
    struct tracked *tracked = tracked_create(recorder, pid, serial);
    /* If it ended before BPF knew of it, no record will say so. */
    if (!proc_is_alive(pid))
        end(recorder, tracked);
    return tracked;
}

void tracked_abandon(struct recorder *recorder, struct tracked *tracked)
{
    sampler_forget(recorder->sampler, tracked->pid, tracked->serial);
    end(recorder, tracked);
}

struct tracked *tracked_for(struct recorder *recorder, const struct record_header *record)
{
    struct tracked *tracked = map_get(&recorder->tracked.by_serial, record->serial);
    if (tracked)
        return tracked;
    /* Ruby or not, it must be examined before its stacks are of any use. */
    struct error ignored;
    sampler_set_target(recorder->sampler, record->serial, NULL, &ignored);
    ruby_stacks_ask_again(&recorder->ruby_stacks);
    return tracked_create(recorder, (pid_t)record->pid, record->serial);
}

static void take_fork(struct recorder *recorder, const struct process_record *event,
                      struct tracked *parent)
{
    if (event->inherited && (!parent || parent->state == TRACKED_EXAMINING)) {
        tracked_for(recorder, &event->header);
        return;
    }
    struct tracked *child =
        tracked_create(recorder, (pid_t)event->header.pid, event->header.serial);
    child->parent = event->parent;
    if (!event->inherited)
        return;
    tracked_set_state(recorder, child, parent->state);
    if (parent->state == TRACKED_RUBY) {
        memcpy(child->version, parent->version, sizeof(child->version));
        child->vm_file = parent->vm_file;
        ruby_names_init_fork(&child->names, &parent->names);
        native_inherit(recorder, child, parent);
    }
}

static void take_exec(struct recorder *recorder, const struct process_record *event,
                      struct tracked *before)
{
    struct tracked *after =
        tracked_create(recorder, (pid_t)event->header.pid, event->header.serial);
    after->began_with_exec = true;
    if (before && before->is_root)
        tracked_set_root(recorder, after);
    if (before)
        end(recorder, before);
}

void tracked_take_event(struct recorder *recorder, const struct process_record *event)
{
    const struct map *by_serial = &recorder->tracked.by_serial;
    struct tracked *known = map_get(by_serial, event->header.serial);
    if (event->header.kind == RECORD_EXIT)
        end(recorder, known ? known : tracked_for(recorder, &event->header));
    else if (!known && event->header.kind == RECORD_FORK)
        take_fork(recorder, event, map_get(by_serial, event->parent));
    else if (!known)
        take_exec(recorder, event, map_get(by_serial, event->parent));
}

static bool is_known(void *context, uint64_t serial)
{
    const struct recorder *recorder = context;
    return map_get(&recorder->tracked.by_serial, serial);
}

/* Whether the pid still runs this program, even if no record has said otherwise yet. */
static bool is_current(const struct recorder *recorder, const struct tracked *tracked)
{
    struct followed now = sampler_followed(recorder->sampler, tracked->pid);
    return now.serial == tracked->serial && !now.exited;
}

/* Those that hold more than the average give theirs up, so a small process keeps its own. */
static void bound_names(const struct tracked_table *table, uint64_t now)
{
    size_t total = 0;
    map_for_each (slot, &table->by_serial) {
        struct ruby_names *names = &((struct tracked *)slot->pointer)->names;
        ruby_names_age(names, now);
        total += ruby_names_bytes(names);
    }
    if (total <= MAX_NAME_BYTES)
        return;
    map_for_each (slot, &table->by_serial) {
        struct ruby_names *names = &((struct tracked *)slot->pointer)->names;
        if (ruby_names_bytes(names) >= total / table->by_serial.count)
            ruby_names_forget(names);
    }
}

void tracked_sweep(struct recorder *recorder, bool events_lost)
{
    struct tracked_table *table = &recorder->tracked;
    VEC(struct tracked *) gone = {0};
    map_for_each (slot, &table->by_serial) {
        struct tracked *tracked = slot->pointer;
        if (events_lost && !tracked->ended_ns && !is_current(recorder, tracked))
            end(recorder, tracked);
        if (tracked->ended_ns && recorder->now - tracked->ended_ns > LINGER_NS)
            vec_push(&gone, tracked);
    }
    vec_for_each (each, &gone) {
        struct tracked *tracked = *each;
        sampler_forget(recorder->sampler, tracked->pid, tracked->serial);
        map_remove(&table->by_serial, tracked->serial);
        if (map_get(&table->by_pid, (uint64_t)tracked->pid) == tracked)
            map_remove(&table->by_pid, (uint64_t)tracked->pid);
        native_forget(recorder, tracked);
        destroy(tracked);
    }
    vec_deinit(&gone);
    bound_names(table, recorder->now);
    if (events_lost)
        sampler_forget_unknown(recorder->sampler, is_known, recorder);
}

const struct memory *tracked_memory(struct recorder *recorder, struct tracked *tracked)
{
    struct error ignored;
    if (!tracked->memory.memory.read &&
        !(mapped_file_open_memory(tracked->vm_file, tracked->pid, &tracked->memory, &ignored) &&
          is_current(recorder, tracked)))
        proc_memory_close(&tracked->memory);
    return &tracked->memory.memory;
}

/* Until a process says otherwise, it is like the nearest ancestor that is in the profile. */
static struct process first_description(const struct recorder *recorder,
                                        const struct tracked *tracked)
{
    const struct tracked *ancestor = tracked;
    while (ancestor && !ancestor->process)
        ancestor = map_get(&recorder->tracked.by_serial, ancestor->parent);
    struct process process = recorder->profile->processes.items[ancestor ? ancestor->process : 0];
    process.pid = (uint32_t)tracked->pid;
    process.identity = tracked->serial;
    process.ruby = tracked->version;
    return process;
}

uint32_t tracked_process(struct recorder *recorder, struct tracked *tracked)
{
    uint64_t age = recorder->now - tracked->born_ns;
    uint64_t pause = age < TITLE_YOUTH_NS ? 0 : age / 4;
    uint64_t limit = TITLE_PAUSE_BASE_NS + recorder->tracked.live_rubies * TITLE_PAUSE_PER_RUBY_NS;
    pause = pause > limit ? limit : pause;
    if (tracked->process && recorder->now - tracked->titled_ns <= pause)
        return tracked->process;
    tracked->titled_ns = recorder->now;

    AUTO_FREE char *title = tracked->ended_ns ? NULL : proc_title(tracked->pid);
    AUTO_FREE char *cgroup =
        title && (!tracked->process || tracked->moved) ? proc_cgroup(tracked->pid) : NULL;
    struct container container = container_of(cgroup);
    tracked->moved = false;
    struct process process = tracked->process ? recorder->profile->processes.items[tracked->process]
                                              : first_description(recorder, tracked);
    bool changed =
        title && (cgroup || !text_equal(title, process.title)) && is_current(recorder, tracked);
    if (changed)
        process.title = title;
    if (changed && cgroup) {
        process.cgroup = cgroup;
        process.container = container.id[0] ? container.id : NULL;
        process.pod = container.pod[0] ? container.pod : NULL;
    }
    if (!tracked->process)
        tracked->process = profile_add_process(recorder->profile, &process);
    else if (changed)
        profile_update_process(recorder->profile, tracked->process, &process);
    return tracked->process;
}

void tracked_carry_over(struct recorder *recorder, const struct profile *before)
{
    map_for_each (slot, &recorder->tracked.by_serial) {
        struct tracked *tracked = slot->pointer;
        if (tracked->process)
            tracked->process =
                profile_add_process(recorder->profile, &before->processes.items[tracked->process]);
    }
}
