#include "process/table.h"

#include <stdarg.h>

#include "base/clock.h"

/* A process is sampled while it is torn down, after the kernel has announced its exit. */
#define LINGER_NS NS_PER_S

/* For the method names of all processes together. */
#define MAX_NAME_BYTES (32 << 20)

__attribute__((format(printf, 3, 0))) static void say(const struct process_table *table, bool keep,
                                                      const char *format, va_list args)
{
    AUTO_FREE char *text = xvasprintf(format, args);
    if (keep)
        profile_note(table->profile, "%s", text);
    if (table->listener.tell)
        table->listener.tell(table->listener.context, text);
}

void process_table_tell(const struct process_table *table, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say(table, false, format, args);
    va_end(args);
}

void process_table_warn(const struct process_table *table, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say(table, true, format, args);
    va_end(args);
}

struct followed_process *process_table_add(struct process_table *table, pid_t pid, uint64_t serial)
{
    struct followed_process *process = xmalloc(sizeof(*process));
    *process = (struct followed_process){.table = table,
                                         .pid = pid,
                                         .serial = serial,
                                         .start_time = table->now,
                                         .known_ns = table->now};
    proc_memory_close(&process->memory); /* so that reads fail until it is opened */
    map_put(&table->by_serial, serial, process);
    map_put(&table->by_pid, (uint64_t)pid, process);
    table->live_processes++;
    followed_set_state(process, PROCESS_EXAMINING);
    return process;
}

static void destroy(struct followed_process *process)
{
    followed_close_memory(process, MEMORY_GONE);
    vec_deinit(&process->examination.samples);
    ruby_names_deinit(&process->names);
    process_deinit(&process->description);
    service_clues_deinit(&process->service);
    free(process->refusal);
    free(process);
}

void process_table_deinit(struct process_table *table)
{
    map_for_each (slot, &table->by_serial)
        destroy(slot->pointer);
    map_deinit(&table->by_serial);
    map_deinit(&table->by_pid);
    vec_deinit(&table->unexamined);
}

void followed_set_state(struct followed_process *process, enum process_state state)
{
    if (!process->ended_ns)
        process->table->live_rubies += (state == PROCESS_RUBY) - (process->state == PROCESS_RUBY);
    process->state = state;
    if (state == PROCESS_EXAMINING) {
        process->examination.maps_changed = true;
        vec_push(&process->table->unexamined, process->serial);
    }
}

void followed_set_root(struct followed_process *process)
{
    if (!process->is_root && !process->ended_ns)
        process->table->live_roots++;
    process->is_root = true;
    process->root = process->pid;
}

bool followed_is_current(const struct followed_process *process)
{
    const struct sampler *sampler = process->table->sampler;
    if (!sampler)
        return true;
    struct followed now = sampler->ops->followed(sampler, process->pid);
    return now.serial == process->serial && !now.exited;
}

bool followed_only_spawned(const struct followed_process *process)
{
    return process->parent && process->ended_with_exec &&
           process->end_time < process->start_time + MAX_SPAWN_NS;
}

void followed_close_memory(struct followed_process *process, enum memory_state state)
{
    process->table->open_memories -= process->memory_state == MEMORY_OPEN;
    process->memory_state = state;
    proc_memory_close(&process->memory);
}

static void end(struct followed_process *process, uint64_t time)
{
    struct process_table *table = process->table;
    if (process->ended_ns)
        return;
    process->end_time = time;
    table->listener.ended(table->listener.context, process, time);
    process->ended_ns = table->now;
    table->live_processes--;
    table->live_roots -= process->is_root;
    table->live_rubies -= process->state == PROCESS_RUBY;
    followed_close_memory(process, MEMORY_GONE);
}

struct followed_process *process_table_follow(struct process_table *table, pid_t pid,
                                              struct error *err)
{
    uint64_t serial = hash_pair(monotonic_ns(), (uint64_t)pid) | 1;
    if (!table->sampler->ops->follow(table->sampler, pid, serial, err))
        return NULL;
    struct followed_process *process = process_table_add(table, pid, serial);
    /* If it ended before the sampler knew of it, no record will say so. */
    if (!proc_is_alive(pid))
        end(process, table->now);
    return process;
}

void followed_abandon(struct followed_process *process)
{
    struct sampler *sampler = process->table->sampler;
    sampler->ops->forget(sampler, process->pid, process->serial);
    end(process, process->table->now);
}

struct followed_process *process_table_live(const struct process_table *table, pid_t pid)
{
    struct followed_process *process = map_get(&table->by_pid, (uint64_t)pid);
    return process && !process->ended_ns ? process : NULL;
}

static void replace(struct followed_process *before, struct followed_process *after, uint64_t time)
{
    after->root = before->root;
    if (before->is_root)
        followed_set_root(after);
    before->ended_with_exec = true;
    end(before, time);
}

/* Ruby or not, it must be examined before its stacks are of any use. */
static struct followed_process *add_unannounced(struct process_table *table, pid_t pid,
                                                uint64_t serial)
{
    table->sampler->ops->unset_target(table->sampler, serial);
    table->wants_resend = true;
    struct followed_process *before = process_table_live(table, pid);
    struct followed_process *process = process_table_add(table, pid, serial);
    if (before && followed_is_current(before)) {
        map_put(&table->by_pid, (uint64_t)pid, before);
        end(process, table->now);
    } else if (before) {
        replace(before, process, table->now);
    }
    return process;
}

struct followed_process *process_table_find(struct process_table *table,
                                            const struct record_header *record)
{
    struct followed_process *process = map_get(&table->by_serial, record->serial);
    return process ? process : add_unannounced(table, (pid_t)record->pid, record->serial);
}

static void take_fork(struct process_table *table, const struct process_record *event,
                      struct followed_process *parent)
{
    if (event->inherited && (!parent || parent->state == PROCESS_EXAMINING)) {
        process_table_find(table, &event->header)->root = parent ? parent->root : 0;
        return;
    }
    struct followed_process *child =
        process_table_add(table, (pid_t)event->header.pid, event->header.serial);
    child->parent = event->parent;
    child->root = parent ? parent->root : 0;
    child->start_time = event->time;
    if (!event->inherited)
        return;
    followed_set_state(child, parent->state);
    if (parent->state == PROCESS_RUBY) {
        memcpy(child->version, parent->version, sizeof(child->version));
        child->vm_file = parent->vm_file;
        child->service = service_clues_copy(&parent->service);
        ruby_names_init_fork(&child->names, &parent->names);
        table->listener.adopted(table->listener.context, child, parent, event->time);
    } else if (parent->refusal) {
        child->refusal = xstrdup(parent->refusal);
    }
}

/* The new program may be known already, from a sample or from process_table_reconcile(). */
static void take_exec(struct process_table *table, const struct process_record *event)
{
    pid_t pid = (pid_t)event->header.pid;
    struct followed_process *before = map_get(&table->by_serial, event->parent);
    struct followed_process *after = map_get(&table->by_serial, event->header.serial);
    struct followed_process *latest = process_table_live(table, pid);
    if (!before && latest && !followed_is_current(latest))
        before = latest == after ? NULL : latest; /* the record of a program between was lost */
    after = after ? after : process_table_add(table, pid, event->header.serial);
    map_put(&table->by_pid, (uint64_t)pid, after);
    after->began_with_exec = true;
    after->start_time = event->time;
    if (!before)
        return;
    after->examination.exec_after_ns = before->start_time;
    replace(before, after, event->time);
}

void process_table_take_event(struct process_table *table, const struct process_record *event)
{
    if (event->header.kind == RECORD_EXIT)
        end(process_table_find(table, &event->header), event->time);
    else if (event->header.kind == RECORD_EXEC)
        take_exec(table, event);
    else if (!map_get(&table->by_serial, event->header.serial))
        take_fork(table, event, map_get(&table->by_serial, event->parent));
}

void process_table_reconcile(struct process_table *table)
{
    sampler_programs programs = {0};
    table->sampler->ops->list(table->sampler, &programs);
    vec_for_each (program, &programs) {
        if (map_get(&table->by_serial, program->serial))
            continue;
        if (program->has_ended)
            table->sampler->ops->forget(table->sampler, program->pid, program->serial);
        else
            add_unannounced(table, program->pid, program->serial);
    }
    vec_deinit(&programs);
    map_for_each (slot, &table->by_serial) {
        struct followed_process *process = slot->pointer;
        if (!process->ended_ns && !followed_is_current(process))
            end(process, table->now);
    }
}

/* Those that hold more than the average give theirs up, so a small process keeps its own. */
static void bound_names(const struct process_table *table)
{
    size_t total = 0;
    map_for_each (slot, &table->by_serial) {
        struct ruby_names *names = &((struct followed_process *)slot->pointer)->names;
        ruby_names_age(names, table->now);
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

void process_table_sweep(struct process_table *table)
{
    VEC(struct followed_process *) gone = {0};
    map_for_each (slot, &table->by_serial) {
        struct followed_process *process = slot->pointer;
        if (process->ended_ns && table->now - process->ended_ns > LINGER_NS && !process->references)
            vec_push(&gone, process);
    }
    vec_for_each (each, &gone) {
        struct followed_process *process = *each;
        table->sampler->ops->forget(table->sampler, process->pid, process->serial);
        table->listener.removed(table->listener.context, process);
        map_remove(&table->by_serial, process->serial);
        if (map_get(&table->by_pid, (uint64_t)process->pid) == process)
            map_remove(&table->by_pid, (uint64_t)process->pid);
        destroy(process);
    }
    vec_deinit(&gone);
    bound_names(table);
    table->max_open_memories = 0; /* a shortage of descriptors may have passed */
}
