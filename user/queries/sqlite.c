#include "queries/sqlite.h"

#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "ruby/extension.h"

/* In the order of their worth. */
enum function {
    PREPARE,
    RESET,
    EXEC_BATCH,
    FUNCTION_COUNT,
};

bool sqlite_is_in(const struct mapping *mapping)
{
    return mapping->inode && text_starts_with(basename(mapping->path), "sqlite3_native.so");
}

static bool find_functions(pid_t pid, const struct mapping *mapping,
                           uint64_t functions[FUNCTION_COUNT], struct error *err)
{
    int fd = mapping_open(mapping, pid);
    if (fd < 0)
        return fail_errno(err, "cannot open the sqlite3 gem's library");
    AUTO_ELF_FILE struct elf_file *file = elf_file_create(fd, err);
    if (!file)
        return fail_within(err, "the sqlite3 gem's library");
    CLEANUP(extension_deinit) struct extension extension;
    extension_init(&extension, file);
    struct extension_method reset = extension_find_method(&extension, "reset!", 0);
    functions[RESET] = reset.function;
    functions[PREPARE] =
        extension_find_method(&extension, "prepare", reset.place).function
            ?: extension_find_method(&extension, "initialize", reset.place).function;
    functions[EXEC_BATCH] = extension_find_method(&extension, "exec_batch", 0).function;
    uint64_t bias;
    if (!functions[PREPARE] || !functions[RESET] ||
        !elf_file_load_bias(file, mapping->start, mapping->offset, true, &bias))
        return fail(err, "rbpf cannot find the methods in this build of the sqlite3 gem");
    for (size_t i = 0; i < FUNCTION_COUNT; i++)
        functions[i] += functions[i] ? bias : 0;
    return true;
}

static bool cover(struct sqlite_breakpoints *breakpoints, struct sampler *sampler,
                  const pid_list *tids, uint64_t function, struct error *err)
{
    vec_for_each (tid, tids) {
        int fd = sampler->ops->queries->open_breakpoint(sampler, *tid, function);
        if (fd >= 0)
            vec_push(&breakpoints->fds, fd);
        else if (errno == ENOSPC)
            return fail(err, "the CPU's hardware breakpoints are taken");
        else if (errno != ESRCH && errno != ENOENT)
            return fail_errno(err, "a thread cannot be given a hardware breakpoint");
    }
    return true;
}

static void tids_deinit(pid_list *tids)
{
    vec_deinit(tids);
}

static bool has_other_thread(pid_t pid, const pid_list *known)
{
    CLEANUP(tids_deinit) pid_list tids = {0};
    CLEANUP(map_deinit) struct map seen = {0};
    vec_for_each (tid, known)
        map_put_number(&seen, (uint64_t)*tid, true);
    proc_list_tasks(pid, &tids);
    vec_for_each (tid, &tids)
        if (!map_get_number(&seen, (uint64_t)*tid))
            return true;
    return false;
}

/*
 * A thread that is started meanwhile may have inherited them or not. It gets none, since a second
 * set would count its queries twice.
 */
static bool set(struct sqlite_breakpoints *breakpoints, const struct followed_process *process,
                const struct mapping *mapping, size_t room, struct error *err)
{
    struct sampler *sampler = process->table->sampler;
    uint64_t functions[FUNCTION_COUNT] = {0};
    CLEANUP(tids_deinit) pid_list tids = {0};
    if (!find_functions(process->pid, mapping, functions, err))
        return false;
    if (!proc_list_tasks(process->pid, &tids))
        return fail_errno(err, "its threads cannot be listed");
    breakpoints->begun_ns = monotonic_ns();
    if (!cover(breakpoints, sampler, &tids, functions[PREPARE], err) ||
        !cover(breakpoints, sampler, &tids, functions[RESET], err))
        return false;
    bool has_batches = room > EXEC_BATCH && functions[EXEC_BATCH] &&
                       cover(breakpoints, sampler, &tids, functions[EXEC_BATCH], err);
    if (has_other_thread(process->pid, &tids))
        breakpoints->shortfall = xstrdup("a thread began while rbpf set its breakpoints, so its "
                                         "queries to SQLite may be missing");
    else if (!has_batches)
        breakpoints->shortfall =
            xstrdup("SQLite's execute_batch2, with which Active Record loads fixtures, is not "
                    "counted as a query: no hardware breakpoint was left for it");
    return true;
}

void sqlite_breakpoints_close(struct sqlite_breakpoints *breakpoints)
{
    vec_for_each (fd, &breakpoints->fds)
        close(*fd);
    vec_deinit(&breakpoints->fds);
}

struct sqlite_breakpoints *sqlite_breakpoints_create(const struct followed_process *process,
                                                     const struct mapping *mapping, size_t room,
                                                     const char *obstacle)
{
    struct sqlite_breakpoints *breakpoints = xmalloc(sizeof(*breakpoints));
    *breakpoints = (struct sqlite_breakpoints){.references = 1, .mapped_ns = mapping->time};
    struct error err;
    if (obstacle || !set(breakpoints, process, mapping, room, &err)) {
        sqlite_breakpoints_close(breakpoints);
        breakpoints->shortfall =
            xasprintf("queries to SQLite are not counted: %s", obstacle ?: err.message);
    }
    breakpoints->set_ns = monotonic_ns();
    return breakpoints;
}

void sqlite_breakpoints_release(struct sqlite_breakpoints *breakpoints)
{
    if (!breakpoints || --breakpoints->references)
        return;
    sqlite_breakpoints_close(breakpoints);
    free(breakpoints->shortfall);
    free(breakpoints);
}
