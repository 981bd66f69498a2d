#include "process/description.h"

#include "base/clock.h"
#include "base/text.h"
#include "proc/container.h"
#include "proc/pod.h"
#include "process/app_root.h"
#include "process/memory.h"
#include "ruby/attach.h"

/*
 * Programs set their title early, and a short one may never wake the loader again. So at first it
 * is read at every step. Then the pause grows with their age, up to a limit that grows with their
 * number.
 */
#define TITLE_YOUTH_NS (100 * NS_PER_MS)
#define TITLE_PAUSE_BASE_NS (5 * NS_PER_S)
#define TITLE_PAUSE_PER_RUBY_NS (100 * NS_PER_MS)

/* Until a process says otherwise, it is like the nearest ancestor that has been described. */
static struct process first_description(const struct followed_process *process)
{
    const struct map *by_serial = &process->table->by_serial;
    const struct followed_process *ancestor = map_get(by_serial, process->parent);
    while (ancestor && !ancestor->profile_id)
        ancestor = map_get(by_serial, ancestor->parent);
    struct process description = ancestor ? ancestor->description : (struct process){0};
    description.pid = (uint32_t)process->pid;
    description.identity = process->serial;
    description.ruby = process->version;
    return process_copy(&description);
}

static bool is_due(const struct followed_process *process)
{
    const struct process_table *table = process->table;
    uint64_t age = table->now - process->known_ns;
    uint64_t pause = age < TITLE_YOUTH_NS ? 0 : age / 4;
    uint64_t limit = TITLE_PAUSE_BASE_NS + table->live_rubies * TITLE_PAUSE_PER_RUBY_NS;
    return !process->profile_id ||
           table->now - process->described_ns > (pause > limit ? limit : pause);
}

/*
 * Returns whether it now gives another name. A fork has its parent's, so the memory of one that may
 * be gone in a moment is not opened just for this.
 */
static bool read_environment(struct followed_process *process)
{
    struct error unused; /* whatever else needs the memory reports that */
    bool is_young = process->table->now - process->known_ns < TITLE_YOUTH_NS;
    return process->service.declared.environment.address &&
           (!is_young || process->memory_state == MEMORY_OPEN) &&
           followed_open_memory(process, &unused) &&
           declared_name_update(&process->service.declared, &process->memory.memory);
}

static const char *or_null(const char *text)
{
    return *text ? text : NULL;
}

void description_renew(struct process *description, const char *title, const char *cgroup,
                       bool is_first, struct service_clues *clues)
{
    struct process next = *description;
    pid_t pid = (pid_t)next.pid;
    /* A server may move to its folder as it starts; later a program goes wherever it likes. */
    AUTO_FREE char *root = app_root_of(pid, is_first);
    next.root = root ?: next.root;
    next.title = title;
    next.cgroup = cgroup ?: next.cgroup;
    struct container container = container_of(next.cgroup);
    next.container = or_null(container.id);
    next.pod = or_null(container.pod);
    struct pod pod = {0};
    if (!next.pod_name || !text_equal(next.pod, description->pod)) {
        if (next.pod)
            pod = pod_of(pid, next.pod);
        next.pod_name = or_null(pod.name);
        next.pod_namespace = or_null(pod.namespace);
    }
    AUTO_FREE char *service = service_name_of(&next, clues);
    next.service = service;
    next = process_copy(&next);
    process_deinit(description);
    *description = next;
}

/* Returns whether the description has changed. */
static bool describe(struct followed_process *process)
{
    bool is_first = !process->profile_id;
    AUTO_FREE char *title = process->ended_ns ? NULL : proc_title(process->pid);
    AUTO_FREE char *cgroup =
        title && (is_first || process->moved) ? proc_cgroup(process->pid) : NULL;
    process->described_ns = process->table->now;
    process->moved = false;

    struct process *description = &process->description;
    if (is_first)
        *description = first_description(process);
    bool is_renamed = title && read_environment(process);
    bool changed = title && (cgroup || is_renamed || !text_equal(title, description->title)) &&
                   followed_is_current(process);
    if (changed)
        description_renew(description, title, cgroup, is_first, &process->service);
    return changed || is_first;
}

uint32_t followed_profile_id(struct followed_process *process)
{
    struct profile *profile = process->table->profile;
    bool changed = is_due(process) && describe(process);
    if (!process->profile_id || process->profile_generation != profile->generation)
        process->profile_id = profile_add_process(profile, &process->description);
    else if (changed)
        profile_update_process(profile, process->profile_id, &process->description);
    process->profile_generation = profile->generation;
    return process->profile_id;
}

static void warn_of_shortcoming(void *context, const char *text)
{
    const struct followed_process *process = context;
    process_table_warn(process->table, "Ruby %s: %s", process->version, text);
}

static void note_shortcoming(void *context, const char *text)
{
    const struct followed_process *process = context;
    profile_note(process->table->profile, "Ruby %s: %s", process->version, text);
}

void followed_note_shortcomings(const struct followed_process *process, bool tell)
{
    ruby_vm_shortcomings(ruby_names_vm(&process->names),
                         tell ? warn_of_shortcoming : note_shortcoming, (void *)process);
}

void describe_live_processes(const struct process_table *table)
{
    map_for_each (slot, &table->by_serial) {
        struct followed_process *process = slot->pointer;
        if (process->ended_ns)
            continue;
        if (process->refusal)
            profile_note(table->profile, "%s", process->refusal);
        if (process->state == PROCESS_RUBY)
            followed_note_shortcomings(process, false);
        if (process->profile_id)
            followed_profile_id(process);
    }
}
