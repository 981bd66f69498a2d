#include "codemap/address_spaces.h"

#include "base/clock.h"
#include "base/text.h"
#include "recorder/state.h"

#include <fcntl.h>
#include <sys/stat.h>

#define MAX_PENDING 16384

static bool write_pool(void *sampler, uint32_t first, const uint64_t *words, uint32_t count)
{
    return sampler_write_unwind_pool(sampler, first, words, count);
}

void native_init(struct recorder *recorder)
{
    struct native *native = &recorder->native;
    native->enabled = recorder->options.native;
    native->code.pool.storage = (struct pool_storage){sampler_unwind_pool_size(recorder->sampler),
                                                      write_pool, recorder->sampler};
    native->stacks.profile = recorder->profile;
    native->stacks.code = &native->code;
}

static void drop_applied_events(struct native *native)
{
    size_t kept = 0;
    for (size_t i = 0; i < native->events.count; i++)
        if (i < native->next_event)
            free((char *)native->events.items[i].mapping.path);
        else
            native->events.items[kept++] = native->events.items[i];
    native->events.count = kept;
    native->next_event = 0;
}

void native_deinit(struct recorder *recorder)
{
    struct native *native = &recorder->native;
    vec_for_each (pending, &native->pending) {
        code_map_release(&native->code, pending->map);
        free(pending->record);
    }
    vec_deinit(&native->pending);
    map_for_each (slot, &recorder->processes.by_serial)
        native_forget(recorder, slot->pointer);
    native->next_event = native->events.count;
    drop_applied_events(native);
    vec_deinit(&native->events);
    vec_deinit(&native->outdated);
    map_deinit(&native->listed);
    native_stacks_deinit(&native->stacks);
    code_deinit(&native->code);
}

static bool has_inode(int fd, uint64_t inode)
{
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_ino == inode;
}

/* By now another file may lie at the mapping's address, or the process may be gone. */
static int open_mapped_file(const struct mapping *mapping, pid_t pid)
{
    int fd = mapping_open(mapping, pid);
    if (has_inode(fd, mapping->inode))
        return fd;
    struct mapping by_path = {.inode = mapping->inode, .path = mapping->path};
    int other = mapping_open(&by_path, pid);
    if (other < 0 && fd < 0)
        other = mapping_open(&by_path, getpid());
    if (other < 0)
        return fd; /* some file systems give a mapping an inode number that stat() does not */
    cleanup_close(&fd);
    return other;
}

static struct library *library_of(struct code *code, pid_t pid, const struct mapping *mapping)
{
    if (strcmp(mapping->path, "[vdso]") == 0)
        return code_vdso(code);
    if (!mapping->inode)
        return NULL;
    static const char deleted[] = " (deleted)";
    size_t cut = text_ends_with(mapping->path, deleted) ? strlen(deleted) : 0;
    AUTO_FREE char *path = xstrndup(mapping->path, strlen(mapping->path) - cut);
    AUTO_CLOSE int root = proc_open(pid, "root", O_PATH | O_DIRECTORY);
    return code_library(code, open_mapped_file(mapping, pid), path, root);
}

/* Processes that are examined together map the same files, which need be opened only once. */
static struct library *listed_library(struct native *native, pid_t pid,
                                      const struct mapping *mapping)
{
    uint64_t key =
        hash_bytes(hash_mix(mapping->device, mapping->inode), mapping->path, strlen(mapping->path));
    struct library *library = map_get(&native->listed, key);
    if (!library)
        library = library_of(&native->code, pid, mapping);
    if (library && library->file)
        map_put(&native->listed, key, library);
    return library;
}

/* NULL if the process has gone. */
static struct code_map *read_map(struct native *native, pid_t pid)
{
    struct error ignored;
    struct code_map *map = NULL;
    CLEANUP(mappings_deinit) struct mappings mappings;
    if (mappings_init(&mappings, pid, &ignored))
        vec_for_each (mapping, &mappings.list)
            code_map_add(&native->code, &map, listed_library(native, pid, mapping), mapping);
    return map;
}

static void read_mappings(struct native *native, struct followed_process *followed)
{
    struct native_process *process = &followed->native;
    uint64_t before = monotonic_ns();
    struct code_map *map = read_map(native, followed->pid);
    if (!map)
        return;
    code_map_release(&native->code, process->map);
    process->map = map;
    process->read_ns = before;
    for (size_t i = 0; i < map->count; i++)
        if (map->regions[i].bias == process->vm_bias && !map->regions[i].library->is_vm)
            map->regions[i].library->is_vm = true;
}

static void outdate(struct native *native, struct followed_process *followed)
{
    if (!followed->native.is_outdated)
        vec_push(&native->outdated, followed->serial);
    followed->native.is_outdated = true;
}

void native_prepare(struct recorder *recorder, pid_t pid)
{
    struct native *native = &recorder->native;
    struct code_map *map = native->enabled ? read_map(native, pid) : NULL;
    code_map_build_tables(&native->code, map);
    code_map_publish(&native->code, &map);
    code_map_release(&native->code, map);
}

uint32_t native_adopt(struct recorder *recorder, struct followed_process *followed,
                      uint64_t vm_bias)
{
    struct native *native = &recorder->native;
    if (!native->enabled)
        return 0;
    preloader_kernel_symbols(&native->stacks.preloader); /* few recordings never enter the kernel */
    followed->native.vm_bias = vm_bias;
    read_mappings(native, followed);
    /* Missing tables are built once Ruby stacks are being taken. */
    outdate(native, followed);
    return code_map_publish(&native->code, &followed->native.map);
}

void native_inherit(struct recorder *recorder, struct followed_process *child,
                    const struct followed_process *parent)
{
    child->native = (struct native_process){.map = code_map_share(parent->native.map),
                                            .vm_bias = parent->native.vm_bias};
    if (parent->native.is_outdated)
        outdate(&recorder->native, child);
}

void native_forget(struct recorder *recorder, struct followed_process *followed)
{
    bool is_pending = false;
    vec_for_each (pending, &recorder->native.pending)
        is_pending |= pending->followed == followed;
    if (is_pending)
        native_settle(recorder);
    code_map_release(&recorder->native.code, STEAL(followed->native.map));
}

void native_take_mapping(struct native *native, pid_t pid, const struct mapping *mapping)
{
    native->events_lost |= !mapping;
    if (!native->enabled || !mapping)
        return;
    struct mapping_event event = {pid, *mapping};
    event.mapping.path = xstrdup(mapping->path);
    vec_push(&native->events, event);
    native->events_sorted = false;
}

static int compare_events(const void *left, const void *right)
{
    uint64_t a = ((const struct mapping_event *)left)->mapping.time;
    uint64_t b = ((const struct mapping_event *)right)->mapping.time;
    return (a > b) - (a < b);
}

static void apply_event(struct recorder *recorder, const struct mapping_event *event)
{
    struct followed_process *followed = map_get(&recorder->processes.by_pid, (uint64_t)event->pid);
    if (!followed || !followed->native.map || event->mapping.time < followed->native.read_ns)
        return;
    struct code *code = &recorder->native.code;
    code_map_add(code, &followed->native.map, library_of(code, event->pid, &event->mapping),
                 &event->mapping);
    /* No event tells of an unmapping, so a process that fills its map may hold dead regions. */
    if (followed->native.map->count == CODE_MAX_REGIONS &&
        recorder->now > followed->native.read_ns + NS_PER_S)
        read_mappings(&recorder->native, followed);
    if (followed->native.map && !followed->native.map->id)
        outdate(&recorder->native, followed);
}

void native_catch_up(struct recorder *recorder, uint64_t time)
{
    struct native *native = &recorder->native;
    size_t left = native->events.count - native->next_event;
    if (!left)
        return;
    struct mapping_event *event = native->events.items + native->next_event;
    if (!native->events_sorted)
        qsort(event, left, sizeof(*event), compare_events);
    native->events_sorted = true;
    for (; left && event->mapping.time <= time; left--, event++, native->next_event++)
        apply_event(recorder, event);
}

static void read_all_mappings(struct recorder *recorder)
{
    map_for_each (slot, &recorder->processes.by_pid) {
        struct followed_process *followed = slot->pointer;
        if (followed->native.map && !followed->ended_ns) {
            read_mappings(&recorder->native, followed);
            outdate(&recorder->native, followed);
        }
    }
}

void native_defer(struct recorder *recorder, struct followed_process *followed,
                  const struct sample_record *record)
{
    size_t size = (size_t)((const char *)(sample_labels(record) + recorder->labeller.keys.count) -
                           (const char *)record);
    vec_push(&recorder->native.pending,
             (struct pending_sample){followed, code_map_share(followed->native.map),
                                     memcpy(xmalloc(size), record, size)});
}

/* A sample that must wait again goes to the end of the list. */
static void add_pending(struct recorder *recorder)
{
    struct native *native = &recorder->native;
    size_t count = native->pending.count;
    for (size_t i = 0; i < count; i++) {
        struct pending_sample pending = native->pending.items[i];
        struct code_map *current = pending.followed->native.map;
        pending.followed->native.map = pending.map;
        samples_add_pending(recorder, pending.followed, pending.record);
        pending.followed->native.map = current;
        code_map_release(&native->code, pending.map);
        free(pending.record);
    }
    for (size_t i = count; i < native->pending.count; i++)
        native->pending.items[i - count] = native->pending.items[i];
    native->pending.count -= count;
}

void native_settle(struct recorder *recorder)
{
    while (recorder->native.pending.count) {
        preloader_finish(&recorder->native.stacks.preloader);
        add_pending(recorder);
    }
}

void native_publish(struct recorder *recorder)
{
    struct native *native = &recorder->native;
    map_deinit(&native->listed);
    native_catch_up(recorder, recorder->now);
    drop_applied_events(native);
    if (native->events_lost)
        read_all_mappings(recorder);
    native->events_lost = false;

    while (preloader_poll(&native->stacks.preloader))
        add_pending(recorder);
    if (native->pending.count > MAX_PENDING)
        native_settle(recorder);

    vec_for_each (serial, &native->outdated) {
        struct followed_process *followed = map_get(&recorder->processes.by_serial, *serial);
        if (!followed || followed->ended_ns)
            continue;
        followed->native.is_outdated = false;
        code_map_build_tables(&native->code, followed->native.map);
        sampler_set_native_space(recorder->sampler, *serial,
                                 code_map_publish(&native->code, &followed->native.map));
    }
    native->outdated.count = 0;
    if (native->code.pool_overflowed)
        profile_note(recorder->profile,
                     "some native frames are missing: the unwind tables are full");
    native->code.pool_overflowed = false;
}

void native_tidy(struct native *native)
{
    map_deinit(&native->listed);
    code_tidy(&native->code);
}

bool native_weave(struct recorder *recorder, struct followed_process *followed,
                  const struct native_sample *sample, const ruby_frames *ruby, id_list *frames,
                  unsigned *reasons)
{
    static const enum reason_id by_failure[UNWIND_FAILURE_COUNT] = {
        [UNWIND_NO_TABLE] = REASON_NATIVE_NO_TABLE,
        [UNWIND_NO_RULE] = REASON_NATIVE_NO_RULE,
        [UNWIND_UNKNOWN_CODE] = REASON_NATIVE_UNKNOWN_CODE,
        [UNWIND_BAD_STACK] = REASON_NATIVE_BAD_STACK,
        [UNWIND_TOO_DEEP] = REASON_NATIVE_TOO_DEEP,
    };
    const struct code_map *map = followed->native.map;
    enum unwind_failure failure;
    if (!native_stacks_weave(&recorder->native.stacks, sample, map, ruby, frames, &failure))
        return false;
    /* A table may have been built since for another process, or be wanted now. */
    if (map && (failure == UNWIND_NO_TABLE || !native_is_current(followed, sample)))
        outdate(&recorder->native, followed);
    *reasons |= failure == UNWIND_WHOLE ? 0 : REASON_BIT(by_failure[failure]);
    return true;
}
