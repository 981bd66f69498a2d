#include "poll/lifecycle.h"

#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"

/* A process is looked at again after a quarter of the time since it last changed, within these. */
#define MIN_PAUSE_NS NS_PER_MS
#define MAX_PAUSE_NS (50 * NS_PER_MS)
#define MAX_RUBY_PAUSE_NS NS_PER_S /* its end shows sooner, as its memory can no longer be read */
#define MAX_HOST_PAUSE_NS (5 * NS_PER_S)
#define NEVER UINT64_MAX

/* The last pid given out tells of new processes, unless it is made up, as some sandboxes do. */
#define LIST_EVERY_NS NS_PER_S
#define MAX_NEW_PIDS 256

static pid_t read_last_pid(const struct lifecycle *lifecycle)
{
    char text[128] = {0};
    const char *last =
        pread(lifecycle->last_pid_fd, text, sizeof(text) - 1, 0) > 0 ? strrchr(text, ' ') : NULL;
    return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

static struct watched_process *find(const struct lifecycle *lifecycle, pid_t pid)
{
    return map_get(&lifecycle->by_pid, (uint64_t)pid);
}

static bool is_followed(const struct watched_process *process)
{
    return process && process->serial && !process->has_exited;
}

static void schedule(struct lifecycle *lifecycle, struct watched_process *process, uint64_t now)
{
    uint64_t pause = (now - process->changed_ns) / 4 + MIN_PAUSE_NS;
    uint64_t most = !process->serial   ? MAX_HOST_PAUSE_NS
                    : process->is_ruby ? MAX_RUBY_PAUSE_NS
                                       : MAX_PAUSE_NS;
    bool matters = !process->has_exited && (process->serial || lifecycle->watches_host);
    process->due_ns = matters ? now + (pause < most ? pause : most) : NEVER;
    if (process->due_ns < lifecycle->due_ns)
        lifecycle->due_ns = process->due_ns;
}

static struct watched_process *add(struct lifecycle *lifecycle, pid_t pid, uint64_t now)
{
    struct watched_process *process = find(lifecycle, pid) ?: xmalloc(sizeof(*process));
    *process =
        (struct watched_process){.pid = pid, .changed_ns = now, .due_ns = NEVER, .listed_ns = now};
    map_put(&lifecycle->by_pid, (uint64_t)pid, process);
    return process;
}

static void announce(struct lifecycle *lifecycle, enum record_kind kind,
                     struct watched_process *process, uint64_t parent, uint64_t now)
{
    if (kind != RECORD_EXIT)
        process->serial = hash_mix(hash_mix(parent, (uint64_t)process->pid), now) | 1;
    struct process_record record = {
        {kind, 0, (__u32)process->pid, process->serial}, now, parent, process->has_target};
    record_queue_push(lifecycle->records, &record, sizeof(record));
}

static void take_exit(struct lifecycle *lifecycle, struct watched_process *process)
{
    if (is_followed(process)) {
        lifecycle->ending(lifecycle->context, process->serial);
        announce(lifecycle, RECORD_EXIT, process, 0, monotonic_ns());
        lifecycle->followed--;
    }
    process->has_exited = true;
}

static void take_exec(struct lifecycle *lifecycle, struct watched_process *process, uint64_t now)
{
    process->changed_ns = now;
    process->code = process->has_target = process->is_ruby = false;
    if (!process->serial)
        return;
    lifecycle->ending(lifecycle->context, process->serial);
    process->first_cpu_ns = current_system->process_cpu_ns(process->pid);
    announce(lifecycle, RECORD_EXEC, process, process->serial, now);
}

static void read_code(struct lifecycle *lifecycle, struct watched_process *process, uint64_t now)
{
    struct error unreadable; /* whoever examines the process says so */
    struct mapped_code mapped = {.pid = process->pid};
    mappings_init(&mapped.mappings, process->pid, &unreadable);
    uint64_t code = 0;
    vec_for_each (mapping, &mapped.mappings.list) {
        code = mapping->inode ? hash_mix(code + mapping->inode, mapping->start) : code;
        mapping->time = now;
    }
    if (code == process->code) {
        mappings_deinit(&mapped.mappings);
        return;
    }
    process->code = code;
    process->changed_ns = now;
    vec_push(&lifecycle->mapped, mapped);
}

static void read_cgroup(struct lifecycle *lifecycle, struct watched_process *process)
{
    AUTO_FREE char *path = proc_cgroup(process->pid);
    uint64_t cgroup = path ? hash_bytes(0, path, strlen(path)) : process->cgroup;
    struct record_header record = {.kind = RECORD_MOVE, .pid = (__u32)process->pid};
    if (process->cgroup && cgroup != process->cgroup)
        record_queue_push(lifecycle->records, &record, sizeof(record));
    process->cgroup = cgroup;
}

static bool has_ended(const struct task_stat *stat)
{
    return (stat->state == 'Z' || stat->state == 'X') && stat->threads <= 1;
}

/* Of one that rbpf may not read, the kernel gives a `code` of 1. */
static bool has_program(const struct task_stat *stat)
{
    return stat->code;
}

static bool is_same_program(const struct task_stat *a, const struct task_stat *b)
{
    return a->code == 1 || b->code == 1 || (a->code == b->code && a->stack == b->stack);
}

static void compare(struct lifecycle *lifecycle, struct watched_process *process,
                    const struct task_stat *stat, bool lost_memory, uint64_t now)
{
    const struct task_stat *before = &process->stat;
    if (!has_program(stat))
        return;
    bool ran_exec = has_program(before) && (lost_memory || before->is_fork != stat->is_fork ||
                                            !is_same_program(before, stat));
    if (ran_exec)
        take_exec(lifecycle, process, now);
    if (!process->is_ruby && (ran_exec || stat->mapped_bytes != before->mapped_bytes))
        read_code(lifecycle, process, now);
    if (lifecycle->watches_host)
        read_cgroup(lifecycle, process);
    process->stat = *stat;
}

static void check(struct lifecycle *lifecycle, struct watched_process *process, bool lost_memory,
                  uint64_t now)
{
    struct task_stat stat;
    bool is_read = proc_read_stat(process->pid, &stat);
    bool is_gone = is_read ? has_ended(&stat) || (process->stat.start_time &&
                                                  stat.start_time != process->stat.start_time)
                           : !is_resource_error(errno);
    if (is_gone)
        take_exit(lifecycle, process);
    else if (is_read)
        compare(lifecycle, process, &stat, lost_memory, now);
    schedule(lifecycle, process, now);
}

void lifecycle_check(struct lifecycle *lifecycle, pid_t pid, bool lost_memory)
{
    struct watched_process *process = find(lifecycle, pid);
    if (is_followed(process))
        check(lifecycle, process, lost_memory, monotonic_ns());
}

static void follow_child(struct lifecycle *lifecycle, struct watched_process *child,
                         const struct watched_process *parent, const struct task_stat *stat)
{
    if (lifecycle->followed >= MAX_PROCESSES) {
        lifecycle->not_followed++;
        return;
    }
    lifecycle->followed++;
    bool is_copy = stat->is_fork && is_same_program(stat, &parent->stat);
    child->has_target = is_copy && parent->has_target;
    child->is_ruby = is_copy && parent->is_ruby;
    announce(lifecycle, RECORD_FORK, child, parent->serial, child->changed_ns);
    if (!stat->is_fork)
        announce(lifecycle, RECORD_EXEC, child, child->serial, child->changed_ns);
}

/* False if there is no such task, or its program cannot be told yet. */
static bool meet(struct lifecycle *lifecycle, pid_t pid, uint64_t now)
{
    struct task_stat stat;
    struct watched_process *process = find(lifecycle, pid);
    if (!proc_read_stat(pid, &stat))
        return false;
    if (!stat.is_leader || (process && process->stat.start_time == stat.start_time))
        return true;
    const struct watched_process *parent = find(lifecycle, stat.parent);
    bool is_wanted = lifecycle->follows_children && is_followed(parent) && !has_ended(&stat);
    if (is_wanted && !has_program(&stat))
        return false;
    if (process)
        take_exit(lifecycle, process);
    process = add(lifecycle, pid, now);
    if (is_wanted)
        follow_child(lifecycle, process, parent, &stat);
    if (is_wanted || lifecycle->watches_host)
        compare(lifecycle, process, &stat, false, now);
    process->stat = stat;
    schedule(lifecycle, process, now);
    return true;
}

static void drop_unlisted(struct lifecycle *lifecycle, uint64_t now)
{
    pid_list gone = {0};
    map_for_each (slot, &lifecycle->by_pid) {
        const struct watched_process *process = slot->pointer;
        if (process->listed_ns < now && !process->serial)
            vec_push(&gone, process->pid);
    }
    vec_for_each (pid, &gone)
        free(map_remove(&lifecycle->by_pid, (uint64_t)*pid));
    vec_deinit(&gone);
}

static void list_all(struct lifecycle *lifecycle, uint64_t now)
{
    pid_list all = {0};
    bool is_whole = proc_list(&all);
    vec_for_each (pid, &all) {
        struct watched_process *process = find(lifecycle, *pid);
        if (process)
            process->listed_ns = now;
        else if (lifecycle->listed_ns || lifecycle->watches_host)
            meet(lifecycle, *pid, now);
        else
            add(lifecycle, *pid, now);
    }
    vec_deinit(&all);
    if (is_whole)
        drop_unlisted(lifecycle, now);
    lifecycle->listed_ns = now;
}

static void find_new(struct lifecycle *lifecycle, uint64_t now)
{
    vec_for_each (pid, &lifecycle->unborn)
        meet(lifecycle, *pid, now);
    lifecycle->unborn.count = 0;
    pid_t before = lifecycle->last_pid, last = lifecycle->last_pid = read_last_pid(lifecycle);
    bool are_few = last >= before && last - before <= MAX_NEW_PIDS;
    for (pid_t pid = before + 1; are_few && pid <= last; pid++)
        if (!meet(lifecycle, pid, now))
            vec_push(&lifecycle->unborn, pid);
    if (!are_few || now - lifecycle->listed_ns >= LIST_EVERY_NS)
        list_all(lifecycle, now);
}

static void look(struct lifecycle *lifecycle, uint64_t now, bool at_all_followed)
{
    if (lifecycle->follows_children)
        find_new(lifecycle, now);
    if (now < lifecycle->due_ns && !at_all_followed)
        return;
    lifecycle->due_ns = NEVER;
    map_for_each (slot, &lifecycle->by_pid) {
        struct watched_process *process = slot->pointer;
        if (process->due_ns <= now || (at_all_followed && is_followed(process)))
            check(lifecycle, process, false, now);
        else if (process->due_ns < lifecycle->due_ns)
            lifecycle->due_ns = process->due_ns;
    }
}

void lifecycle_step(struct lifecycle *lifecycle, uint64_t now)
{
    look(lifecycle, now, false);
}

void lifecycle_catch_up(struct lifecycle *lifecycle)
{
    look(lifecycle, monotonic_ns(), true);
}

void lifecycle_open(struct lifecycle *lifecycle)
{
    lifecycle->last_pid_fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    lifecycle->last_pid = read_last_pid(lifecycle);
    if (lifecycle->follows_children)
        list_all(lifecycle, monotonic_ns());
}

void lifecycle_deinit(struct lifecycle *lifecycle)
{
    cleanup_close(&lifecycle->last_pid_fd);
    map_deinit_and_free(&lifecycle->by_pid);
    vec_for_each (mapped, &lifecycle->mapped)
        mappings_deinit(&mapped->mappings);
    vec_deinit(&lifecycle->mapped);
    vec_deinit(&lifecycle->unborn);
}

bool lifecycle_follow(struct lifecycle *lifecycle, pid_t pid, uint64_t serial, struct error *err)
{
    if (is_followed(find(lifecycle, pid)) || lifecycle->followed >= MAX_PROCESSES) {
        errno = is_followed(find(lifecycle, pid)) ? EEXIST : E2BIG;
        return errno == EEXIST
                   ? fail_errno(err, "cannot follow process %d", pid)
                   : fail(err, "rbpf follows at most %d processes at once", MAX_PROCESSES);
    }
    uint64_t now = monotonic_ns();
    struct watched_process *process = add(lifecycle, pid, now);
    process->serial = serial;
    process->first_cpu_ns = current_system->process_cpu_ns(pid);
    proc_read_stat(pid, &process->stat);
    lifecycle->followed++;
    schedule(lifecycle, process, now);
    return true;
}

void lifecycle_forget(struct lifecycle *lifecycle, pid_t pid, uint64_t serial)
{
    struct watched_process *process = find(lifecycle, pid);
    if (!process || process->serial != serial)
        return;
    lifecycle->followed -= is_followed(process);
    process->serial = 0;
    if (!lifecycle->follows_children)
        free(map_remove(&lifecycle->by_pid, (uint64_t)pid));
}

void lifecycle_deliver_mappings(struct lifecycle *lifecycle,
                                const struct sampler_listener *listener)
{
    /* The listener may have a process looked at, which adds to the list. */
    for (size_t i = 0; i < lifecycle->mapped.count; i++) {
        struct mapped_code mapped = lifecycle->mapped.items[i];
        vec_for_each (mapping, &mapped.mappings.list)
            listener->mapped(listener->context, mapped.pid, mapping);
        mappings_deinit(&mapped.mappings);
    }
    lifecycle->mapped.count = 0;
}
