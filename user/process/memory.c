#include "process/memory.h"

#include <errno.h>
#include <sys/resource.h>

#define MIN_OPEN_MEMORIES 6

/* The other half is for libraries, timers and files. */
static size_t half_of_descriptors(void)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    return files.rlim_cur / 2;
}

/* Leaves at most half of `limit` open. */
static void set_limit(struct process_table *table, size_t limit)
{
    table->max_open_memories = limit > MIN_OPEN_MEMORIES ? limit : MIN_OPEN_MEMORIES;
    map_for_each (slot, &table->by_serial) {
        struct followed_process *process = slot->pointer;
        if (process->memory_state == MEMORY_OPEN &&
            table->memory_uses - process->memory_used >= table->max_open_memories / 2)
            followed_close_memory(process, MEMORY_CLOSED);
    }
}

bool free_descriptors_after(struct process_table *table, const struct error *err)
{
    size_t before = table->open_memories;
    if (is_resource_error(err->code))
        set_limit(table, before / 2);
    return table->open_memories < before;
}

static bool open_within_limit(struct followed_process *process, struct error *err)
{
    struct process_table *table = process->table;
    if (table->open_memories >= table->max_open_memories)
        set_limit(table, table->max_open_memories ?: half_of_descriptors());
    while (!mapped_file_open_memory(process->vm_file, process->pid, &process->memory, err))
        if (!free_descriptors_after(table, err))
            return false;
    return true;
}

bool followed_open_memory(struct followed_process *process, struct error *err)
{
    struct process_table *table = process->table;
    if (!process->memory_used || process->memory_used != table->memory_uses)
        process->memory_used = ++table->memory_uses;
    if (process->memory_state == MEMORY_OPEN)
        return true;
    bool is_opened = process->memory_state == MEMORY_CLOSED && open_within_limit(process, err);
    if (process->memory_state == MEMORY_GONE || !followed_is_current(process)) {
        followed_close_memory(process, MEMORY_GONE);
        errno = ESRCH;
        return proc_fail(err, process->pid, "memory");
    }
    if (is_opened) {
        process->memory_state = MEMORY_OPEN;
        table->open_memories++;
    }
    return is_opened;
}

const struct memory *followed_memory(struct followed_process *process)
{
    uint64_t now = process->table->now, failed_ns = process->memory_failed_ns;
    if (process->memory_state == MEMORY_GONE || (failed_ns && failed_ns == now))
        return &process->memory.memory;
    struct error err;
    err.code = 0; /* clearing all of it would cost more than the rest */
    bool is_open = followed_open_memory(process, &err);
    process->memory_failed_ns = is_open ? 0 : now;
    /* A process that is exiting is closed to other users a moment before it is announced. */
    if (!is_open && failed_ns && err.code != ESRCH && !process->refusal) {
        process->refusal = xasprintf("some of a Ruby is missing: %s", err.message);
        process_table_warn(process->table, "%s", process->refusal);
    }
    return &process->memory.memory;
}

struct ruby followed_ruby(struct followed_process *process)
{
    return (struct ruby){ruby_names_vm(&process->names), followed_memory(process)};
}
