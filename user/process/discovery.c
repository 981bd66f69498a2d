#include "process/discovery.h"

#include <errno.h>

#include "base/clock.h"
#include "proc/cgroup.h"

/* After an exec, ld.so needs a moment to map libruby, and no wake-up tells when it has. */
#define POLL_FOR_NS (100 * NS_PER_MS)
#define POLL_STEP_NS (12 * NS_PER_MS)
#define POLL_STEP_WITHOUT_RUBY_NS (50 * NS_PER_MS)

#define MIN_SCAN_PAUSE_NS (2 * NS_PER_S)
#define MAX_OTHER_MAPPINGS 32768

/* A process this young may have come from one that had just left the cgroup. */
#define YOUTH_NS NS_PER_S

struct fork_pair {
    pid_t parent;
    pid_t child;
};

struct discovery {
    struct examiner *examiner;
    struct process_table *table;
    struct cgroup cgroup;
    struct map other_mappings; /* those known to be of no Ruby */

    /* The events of this step. */
    struct map candidates; /* by pid: processes that may be Ruby */
    VEC(struct fork_pair) forks;
    pid_list moved;
    bool saw_new_code;

    bool wants_scan;
    bool lost_moves;
    bool dropped; /* the last step let go of a process that left the cgroup */
    bool told_full;
    bool told_denied;
    uint64_t new_code_ns;
    uint64_t scanned_ns;
};

void discovery_destroy(struct discovery *discovery)
{
    if (!discovery)
        return;
    cgroup_deinit(&discovery->cgroup);
    map_deinit(&discovery->other_mappings);
    map_deinit(&discovery->candidates);
    vec_deinit(&discovery->forks);
    vec_deinit(&discovery->moved);
    free(discovery);
}

static bool is_wanted(const struct discovery *discovery, pid_t pid)
{
    return !discovery->cgroup.path || cgroup_holds(&discovery->cgroup, pid);
}

static void tell_unreadable(struct discovery *discovery, const struct error *err)
{
    bool is_denied = err->code == EACCES || err->code == EPERM;
    if (err->code == ESRCH || (is_denied && discovery->told_denied))
        return;
    discovery->told_denied |= is_denied;
    process_table_warn(discovery->table, "%s%s", err->message,
                       is_denied ? ". Other such processes are passed over in silence" : "");
}

void discovery_repeat_notes(const struct discovery *discovery)
{
    if (discovery->told_denied)
        profile_note(discovery->table->profile, "processes that rbpf may not read are left out");
}

/* The next scan finds it again, and by then others may have made room. */
static void try_later(struct discovery *discovery, const struct error *err)
{
    AUTO_FREE char *text = xasprintf("some processes must wait: %s", err->message);
    profile_note(discovery->table->profile, "%s", text);
    if (!discovery->told_full)
        process_table_tell(discovery->table, "%s", text);
    discovery->told_full = discovery->wants_scan = true;
}

static void follow_if_ruby(struct discovery *discovery, pid_t pid)
{
    if (process_table_live(discovery->table, pid))
        return;
    if (!proc_exists(pid, "")) {
        struct examiner *examiner = discovery->examiner;
        examiner_note_if_late(examiner, ruby_mappings_of_pid(&examiner->ruby_mappings, pid));
        return;
    }
    if (!is_wanted(discovery, pid))
        return;
    struct error err;
    struct ruby_image image;
    if (examiner_find_image(discovery->examiner, pid, false, &image, &err)) {
        if (image.binary && !process_table_follow(discovery->table, pid, &err) &&
            err.code != EEXIST)
            try_later(discovery, &err);
    } else if (is_resource_error(err.code)) {
        discovery->wants_scan = true;
    } else {
        tell_unreadable(discovery, &err);
    }
}

static void scan(struct discovery *discovery)
{
    pid_list all = {0};
    discovery->wants_scan = !proc_list(&all);
    vec_for_each (pid, &all)
        follow_if_ruby(discovery, *pid);
    vec_deinit(&all);
    discovery->scanned_ns = monotonic_ns();
}

struct discovery *discovery_create(struct examiner *examiner, const char *cgroup, struct error *err)
{
    struct discovery *discovery = xmalloc(sizeof(*discovery));
    *discovery = (struct discovery){.examiner = examiner, .table = examiner->table};
    if (cgroup && !cgroup_init(&discovery->cgroup, cgroup, err)) {
        discovery_destroy(discovery);
        return NULL;
    }
    scan(discovery);
    return discovery;
}

/* An inode's number may be used again, but hardly by code of the same name, size and place. */
static uint64_t key_of(const struct mapping *mapping)
{
    const uint64_t facts[] = {mapping->device, mapping->inode, mapping->offset,
                              mapping->end - mapping->start};
    return hash_bytes(hash_bytes(0, facts, sizeof(facts)), mapping->path, strlen(mapping->path));
}

void discovery_take_mapping(struct discovery *discovery, pid_t pid, const struct mapping *mapping)
{
    if (!mapping) {
        profile_note(discovery->table->profile, "the kernel's events came faster than rbpf read "
                                                "them, so Rubies that ran briefly may be missing");
        discovery->wants_scan = discovery->lost_moves = true;
        return;
    }
    if (!pid || !mapping->inode)
        return;
    discovery->saw_new_code = true;
    uint64_t key = key_of(mapping);
    if (map_get_number(&discovery->other_mappings, key) ||
        map_get_number(&discovery->candidates, (uint64_t)pid))
        return;
    if (!proc_exists(pid, "") || ruby_may_be_in(&discovery->examiner->binaries, pid, mapping)) {
        map_put_number(&discovery->candidates, (uint64_t)pid, true);
        return;
    }
    if (discovery->other_mappings.count >= MAX_OTHER_MAPPINGS)
        map_deinit(&discovery->other_mappings);
    map_put_number(&discovery->other_mappings, key, true);
}

void discovery_take_fork(struct discovery *discovery, pid_t parent, pid_t child)
{
    if (child)
        vec_push(&discovery->forks, (struct fork_pair){parent, child});
}

void discovery_take_record(struct discovery *discovery, const struct record_header *record)
{
    if (record->kind == RECORD_MOVE)
        vec_push(&discovery->moved, (pid_t)record->pid);
    else
        discovery->saw_new_code = true;
}

/* A fork maps nothing. Those of a followed process are followed, but a Ruby may fork before that.
 */
static void add_children_of_candidates(struct discovery *discovery)
{
    struct map *candidates = &discovery->candidates;
    /* Each CPU has its own events, so a child's may come before its parent's. */
    for (size_t before = SIZE_MAX; before != candidates->count;) {
        before = candidates->count;
        vec_for_each (fork, &discovery->forks)
            if (!fork->parent || map_get_number(candidates, (uint64_t)fork->parent) ||
                map_get(&discovery->table->by_pid, (uint64_t)fork->parent))
                map_put_number(candidates, (uint64_t)fork->child, true);
    }
    discovery->forks.count = 0;
}

static void drop_if_outside(struct discovery *discovery, struct followed_process *process)
{
    if (process->ended_ns || is_wanted(discovery, process->pid))
        return;
    followed_abandon(process);
    discovery->dropped = true;
}

static void review_moves(struct discovery *discovery)
{
    struct process_table *table = discovery->table;
    if (discovery->dropped || discovery->lost_moves) {
        discovery->dropped = false;
        map_for_each (slot, &table->by_pid) {
            struct followed_process *process = slot->pointer;
            process->moved |= discovery->lost_moves;
            if (discovery->lost_moves || table->now - process->known_ns < YOUTH_NS)
                drop_if_outside(discovery, process);
        }
        discovery->lost_moves = false;
    }
    vec_for_each (pid, &discovery->moved) {
        struct followed_process *process = process_table_live(table, *pid);
        if (process) {
            process->moved = true;
            drop_if_outside(discovery, process);
        } else if (discovery->cgroup.path) {
            map_put_number(&discovery->candidates, (uint64_t)*pid, true);
        }
    }
    discovery->moved.count = 0;
}

void discovery_step(struct discovery *discovery)
{
    struct process_table *table = discovery->table;
    review_moves(discovery);
    add_children_of_candidates(discovery);
    map_for_each (slot, &discovery->candidates)
        follow_if_ruby(discovery, (pid_t)slot->key);
    map_deinit(&discovery->candidates);
    if (discovery->wants_scan && table->now >= discovery->scanned_ns + MIN_SCAN_PAUSE_NS)
        scan(discovery);

    const struct sampler_host_ops *host = table->sampler->ops->host;
    host->rest(table->sampler, !table->by_serial.count);
    if (discovery->saw_new_code || discovery->dropped)
        discovery->new_code_ns = table->now;
    if (host->wake_on_exec)
        host->wake_on_exec(table->sampler, table->now - discovery->new_code_ns > POLL_FOR_NS / 2);
    discovery->saw_new_code = false;
}

uint64_t discovery_timeout(const struct discovery *discovery, uint64_t timeout_ns)
{
    if (discovery->table->now - discovery->new_code_ns >= POLL_FOR_NS)
        return timeout_ns;
    uint64_t step = discovery->table->met_ruby ? POLL_STEP_NS : POLL_STEP_WITHOUT_RUBY_NS;
    return step < timeout_ns ? step : timeout_ns;
}
