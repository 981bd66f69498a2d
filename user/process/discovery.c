#include "process/discovery.h"

#include <errno.h>

#include "base/clock.h"
#include "recorder/state.h"

/* After an exec, ld.so needs a moment to map libruby, and no wake-up tells when it has. */
#define WATCH_FOR_NS (100 * NS_PER_MS)
#define WATCH_STEP_NS (12 * NS_PER_MS)
#define WATCH_STEP_WITHOUT_RUBY_NS (50 * NS_PER_MS)

#define MIN_SCAN_PAUSE_NS (2 * NS_PER_S)
#define MAX_HARMLESS 32768

/* A process this young may have come from one that had just left the cgroup. */
#define YOUTH_NS NS_PER_S

void host_deinit(struct host *host)
{
    cgroup_deinit(&host->cgroup);
    map_deinit(&host->harmless);
    map_deinit(&host->suspects);
    vec_deinit(&host->forks);
    vec_deinit(&host->moved);
}

static struct followed_process *live_process(const struct recorder *recorder, pid_t pid)
{
    struct followed_process *followed = map_get(&recorder->processes.by_pid, (uint64_t)pid);
    return followed && !followed->ended_ns ? followed : NULL;
}

static bool is_wanted(const struct host *host, pid_t pid)
{
    return !host->cgroup.path || cgroup_holds(&host->cgroup, pid);
}

static bool is_gone(pid_t pid)
{
    return kill(pid, 0) != 0 && errno == ESRCH;
}

static void tell_unreadable(struct recorder *recorder, const struct error *err)
{
    bool is_denied = err->code == EACCES || err->code == EPERM;
    if (err->code == ESRCH || (is_denied && recorder->host.told_unreadable))
        return;
    recorder->host.told_unreadable |= is_denied;
    recorder_warn(recorder, "%s%s", err->message,
                  is_denied ? ". Other such processes are passed over in silence" : "");
}

/* The next scan finds it again, and by then others may have made room. */
static void try_later(struct recorder *recorder, const struct error *err)
{
    if (!recorder->host.told_full)
        recorder_warn(recorder, "some processes must wait: %s", err->message);
    recorder->host.told_full = recorder->host.lost_events = true;
}

static void follow_if_ruby(struct recorder *recorder, pid_t pid)
{
    if (live_process(recorder, pid) || is_gone(pid) || !is_wanted(&recorder->host, pid))
        return;
    struct error err;
    struct ruby_image image;
    if (!ruby_find_image(&recorder->examiner.binaries, pid, &image, &err))
        tell_unreadable(recorder, &err);
    else if (image.binary && !followed_follow(recorder, pid, &err) && err.code != EEXIST)
        try_later(recorder, &err);
}

static void scan(struct recorder *recorder)
{
    pid_list all = {0};
    proc_list(&all);
    recorder->host.lost_events = false;
    vec_for_each (pid, &all)
        follow_if_ruby(recorder, *pid);
    vec_deinit(&all);
    recorder->host.scanned_ns = monotonic_ns();
}

bool recorder_watch_host(struct recorder *recorder, const char *cgroup, struct error *err)
{
    if (cgroup && !cgroup_init(&recorder->host.cgroup, cgroup, err))
        return false;
    recorder->host.watched = true;
    scan(recorder);
    recorder_step(recorder, 0, NULL);
    return true;
}

/* An inode's number may be used again, but hardly by code of the same name, size and place. */
static uint64_t key_of(const struct mapping *mapping)
{
    const uint64_t facts[] = {mapping->device, mapping->inode, mapping->offset,
                              mapping->end - mapping->start};
    return hash_bytes(hash_bytes(0, facts, sizeof(facts)), mapping->path, strlen(mapping->path));
}

void host_take_mapping(struct recorder *recorder, pid_t pid, const struct mapping *mapping)
{
    struct host *host = &recorder->host;
    host->lost_events |= !mapping;
    if (!host->watched || !mapping || !pid || !mapping->inode)
        return;
    host->stirred = true;
    uint64_t key = key_of(mapping);
    if (map_get_number(&host->harmless, key) || map_get_number(&host->suspects, (uint64_t)pid))
        return;
    if (is_gone(pid) || ruby_may_be_in(&recorder->examiner.binaries, pid, mapping)) {
        map_put_number(&host->suspects, (uint64_t)pid, true);
        return;
    }
    if (host->harmless.count >= MAX_HARMLESS)
        map_deinit(&host->harmless);
    map_put_number(&host->harmless, key, true);
}

void host_take_fork(void *recorder, pid_t parent, pid_t child)
{
    struct host *host = &((struct recorder *)recorder)->host;
    if (host->watched && child)
        vec_push(&host->forks, (struct fork_pair){parent, child});
}

void host_take_record(struct recorder *recorder, const struct record_header *record)
{
    if (record->kind == RECORD_MOVE)
        vec_push(&recorder->host.moved, (pid_t)record->pid);
    else
        recorder->host.stirred = true;
}

/* A fork maps nothing. BPF takes up those of a followed process, but a Ruby may fork before that.
 */
static void suspect_children(struct recorder *recorder)
{
    struct host *host = &recorder->host;
    const struct map *followed = &recorder->processes.by_pid;
    /* Each CPU has its own news, so a child's may come before its parent's. */
    for (size_t before = SIZE_MAX; before != host->suspects.count;) {
        before = host->suspects.count;
        vec_for_each (fork, &host->forks)
            if (!fork->parent || map_get_number(&host->suspects, (uint64_t)fork->parent) ||
                map_get(followed, (uint64_t)fork->parent))
                map_put_number(&host->suspects, (uint64_t)fork->child, true);
    }
    host->forks.count = 0;
}

static void drop_if_outside(struct recorder *recorder, struct followed_process *followed)
{
    if (followed->ended_ns || is_wanted(&recorder->host, followed->pid))
        return;
    followed_abandon(recorder, followed);
    recorder->host.dropped = true;
}

static void review_moves(struct recorder *recorder)
{
    struct host *host = &recorder->host;
    if (host->dropped) {
        host->dropped = false;
        map_for_each (slot, &recorder->processes.by_pid) {
            struct followed_process *followed = slot->pointer;
            if (recorder->now - followed->born_ns < YOUTH_NS)
                drop_if_outside(recorder, followed);
        }
    }
    vec_for_each (pid, &host->moved) {
        struct followed_process *followed = live_process(recorder, *pid);
        if (followed) {
            followed->moved = true;
            drop_if_outside(recorder, followed);
        } else if (host->cgroup.path) {
            map_put_number(&host->suspects, (uint64_t)*pid, true);
        }
    }
    host->moved.count = 0;
}

void host_review(struct recorder *recorder)
{
    struct host *host = &recorder->host;
    if (!host->watched)
        return;
    review_moves(recorder);
    suspect_children(recorder);
    map_for_each (slot, &host->suspects)
        follow_if_ruby(recorder, (pid_t)slot->key);
    map_deinit(&host->suspects);
    if (host->lost_events && recorder->now >= host->scanned_ns + MIN_SCAN_PAUSE_NS)
        scan(recorder);

    sampler_rest(recorder->sampler, !recorder->processes.by_serial.count);
    if (host->stirred || host->dropped)
        host->stirred_ns = recorder->now;
    sampler_wake_on_exec(recorder->sampler, recorder->now - host->stirred_ns > WATCH_FOR_NS / 2);
    host->stirred = false;
}

uint64_t host_timeout(const struct recorder *recorder, uint64_t timeout_ns)
{
    if (!recorder->host.watched || recorder->now - recorder->host.stirred_ns >= WATCH_FOR_NS)
        return timeout_ns;
    uint64_t step = recorder->examiner.met_ruby ? WATCH_STEP_NS : WATCH_STEP_WITHOUT_RUBY_NS;
    return step < timeout_ns ? step : timeout_ns;
}
