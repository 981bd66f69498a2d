#include "process/description.h"

#include "base/clock.h"
#include "base/text.h"
#include "proc/container.h"
#include "process/app_root.h"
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
    return description;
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

/* Returns whether the description has changed. */
static bool describe(struct followed_process *process)
{
    bool is_first = !process->profile_id;
    AUTO_FREE char *title = process->ended_ns ? NULL : proc_title(process->pid);
    AUTO_FREE char *cgroup =
        title && (is_first || process->moved) ? proc_cgroup(process->pid) : NULL;
    struct container container = container_of(cgroup);
    process->described_ns = process->table->now;
    process->moved = false;

    struct process description = is_first ? first_description(process) : process->description;
    bool changed =
        title && (cgroup || !text_equal(title, description.title)) && followed_is_current(process);
    if (!changed && !is_first)
        return false;
    /* A server may move to its folder as it starts; later a program goes wherever it likes. */
    AUTO_FREE char *root = changed ? app_root_of(process->pid, is_first) : NULL;
    description.root = root ?: description.root;
    if (changed)
        description.title = title;
    if (changed && cgroup) {
        description.cgroup = cgroup;
        description.container = container.id[0] ? container.id : NULL;
        description.pod = container.pod[0] ? container.pod : NULL;
    }
    description = process_copy(&description);
    process_deinit(&process->description);
    process->description = description;
    return true;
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
