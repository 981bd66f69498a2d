#include "codemap/address_spaces.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"

struct address_space {
    pid_t pid;
    uint64_t serial;
    struct code_map *map;
    uint64_t read_ns; /* when its mappings were last read from /proc */
    uint64_t vm_bias;
    bool is_outdated; /* the sampler is to be told of them anew */
};

struct mapping_event {
    pid_t pid;
    struct mapping mapping; /* owns its path */
};

struct address_spaces {
    struct sampler *sampler;
    struct code code;
    struct map by_serial;
    struct map by_pid; /* those whose process has not ended */
    struct map listed; /* the libraries met in /proc in this step, by device, inode and path */

    /* Mapping events wait their turn among the records, which tell what a pid was running. */
    VEC(struct mapping_event) events;
    size_t next_event;
    bool events_sorted;
    bool events_lost;

    VEC(uint64_t) outdated; /* serials */
};

struct address_spaces *address_spaces_create(struct sampler *sampler)
{
    struct address_spaces *spaces = xcalloc(1, sizeof(*spaces));
    spaces->sampler = sampler;
    spaces->code.pool.storage = sampler->ops->native->unwind_pool(sampler);
    return spaces;
}

static void drop_applied_events(struct address_spaces *spaces)
{
    size_t kept = 0;
    for (size_t i = 0; i < spaces->events.count; i++)
        if (i < spaces->next_event)
            free((char *)spaces->events.items[i].mapping.path);
        else
            spaces->events.items[kept++] = spaces->events.items[i];
    spaces->events.count = kept;
    spaces->next_event = 0;
}

void address_spaces_destroy(struct address_spaces *spaces)
{
    if (!spaces)
        return;
    map_for_each (slot, &spaces->by_serial)
        code_map_release(&spaces->code, ((struct address_space *)slot->pointer)->map);
    map_deinit_and_free(&spaces->by_serial);
    map_deinit(&spaces->by_pid);
    map_deinit(&spaces->listed);
    spaces->next_event = spaces->events.count;
    drop_applied_events(spaces);
    vec_deinit(&spaces->events);
    vec_deinit(&spaces->outdated);
    code_deinit(&spaces->code);
    free(spaces);
}

struct code *address_spaces_code(struct address_spaces *spaces)
{
    return &spaces->code;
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
    AUTO_CLOSE int root = mapping_open_root(mapping, pid);
    return code_library(code, open_mapped_file(mapping, pid), path, root);
}

/* Processes that are examined together map the same files, which need be opened only once. */
static struct library *listed_library(struct address_spaces *spaces, pid_t pid,
                                      const struct mapping *mapping)
{
    uint64_t key = hash_bytes(hash_pair(mapping->device, mapping->inode), mapping->path,
                              strlen(mapping->path));
    struct library *library = map_get(&spaces->listed, key);
    if (!library)
        library = library_of(&spaces->code, pid, mapping);
    if (library && library->file)
        map_put(&spaces->listed, key, library);
    return library;
}

/* NULL if the mappings cannot be read. Samples by such a map count as `native_no_table`. */
static struct code_map *read_map(struct address_spaces *spaces, pid_t pid)
{
    struct error unused;
    struct code_map *map = NULL;
    CLEANUP(mappings_deinit) struct mappings mappings;
    if (mappings_init(&mappings, pid, &unused))
        vec_for_each (mapping, &mappings.list)
            code_map_add(&spaces->code, &map, listed_library(spaces, pid, mapping), mapping);
    return map;
}

static void read_mappings(struct address_spaces *spaces, struct address_space *space)
{
    uint64_t before = monotonic_ns();
    struct code_map *map = read_map(spaces, space->pid);
    if (!map)
        return;
    code_map_release(&spaces->code, space->map);
    space->map = map;
    space->read_ns = before;
    for (size_t i = 0; i < map->count; i++)
        if (map->regions[i].bias == space->vm_bias && !map->regions[i].library->is_vm)
            map->regions[i].library->is_vm = true;
}

static void outdate(struct address_spaces *spaces, struct address_space *space)
{
    if (!space->is_outdated)
        vec_push(&spaces->outdated, space->serial);
    space->is_outdated = true;
}

void address_spaces_prepare(struct address_spaces *spaces, pid_t pid)
{
    struct code_map *map = read_map(spaces, pid);
    code_map_build_tables(&spaces->code, map);
    code_map_publish(&spaces->code, &map);
    code_map_release(&spaces->code, map);
}

static struct address_space *add_space(struct address_spaces *spaces, pid_t pid, uint64_t serial,
                                       uint64_t vm_bias)
{
    struct address_space *space = xmalloc(sizeof(*space));
    *space = (struct address_space){.pid = pid, .serial = serial, .vm_bias = vm_bias};
    map_put(&spaces->by_serial, serial, space);
    map_put(&spaces->by_pid, (uint64_t)pid, space);
    return space;
}

uint32_t address_spaces_add(struct address_spaces *spaces, pid_t pid, uint64_t serial,
                            uint64_t vm_bias)
{
    struct address_space *space = add_space(spaces, pid, serial, vm_bias);
    read_mappings(spaces, space);
    /* Missing tables are built once Ruby stacks are being taken. */
    outdate(spaces, space);
    return code_map_publish(&spaces->code, &space->map);
}

void address_spaces_fork(struct address_spaces *spaces, pid_t pid, uint64_t serial,
                         uint64_t parent_serial)
{
    const struct address_space *parent = map_get(&spaces->by_serial, parent_serial);
    struct address_space *space = add_space(spaces, pid, serial, parent->vm_bias);
    space->map = code_map_share(parent->map);
    if (parent->is_outdated)
        outdate(spaces, space);
}

static bool is_live(const struct address_spaces *spaces, const struct address_space *space)
{
    return space && map_get(&spaces->by_pid, (uint64_t)space->pid) == space;
}

void address_spaces_end(struct address_spaces *spaces, uint64_t serial)
{
    const struct address_space *space = map_get(&spaces->by_serial, serial);
    if (is_live(spaces, space))
        map_remove(&spaces->by_pid, (uint64_t)space->pid);
}

void address_spaces_remove(struct address_spaces *spaces, uint64_t serial)
{
    address_spaces_end(spaces, serial);
    AUTO_FREE struct address_space *space = map_remove(&spaces->by_serial, serial);
    if (space)
        code_map_release(&spaces->code, space->map);
}

struct code_map *address_spaces_map(const struct address_spaces *spaces, uint64_t serial)
{
    const struct address_space *space = map_get(&spaces->by_serial, serial);
    return space ? space->map : NULL;
}

void address_spaces_outdate(struct address_spaces *spaces, uint64_t serial)
{
    struct address_space *space = map_get(&spaces->by_serial, serial);
    if (is_live(spaces, space))
        outdate(spaces, space);
}

void address_spaces_take_mapping(struct address_spaces *spaces, pid_t pid,
                                 const struct mapping *mapping)
{
    spaces->events_lost |= !mapping;
    if (!mapping)
        return;
    struct mapping_event event = {pid, *mapping};
    event.mapping.path = xstrdup(mapping->path);
    vec_push(&spaces->events, event);
    spaces->events_sorted = false;
}

static int compare_events(const void *left, const void *right)
{
    uint64_t a = ((const struct mapping_event *)left)->mapping.time;
    uint64_t b = ((const struct mapping_event *)right)->mapping.time;
    return (a > b) - (a < b);
}

static void apply_event(struct address_spaces *spaces, const struct mapping_event *event)
{
    struct address_space *space = map_get(&spaces->by_pid, (uint64_t)event->pid);
    if (!space || !space->map || event->mapping.time < space->read_ns)
        return;
    code_map_add(&spaces->code, &space->map, library_of(&spaces->code, event->pid, &event->mapping),
                 &event->mapping);
    /* No event tells of an unmapping, so a process that fills its map may hold dead regions. */
    if (space->map->count == CODE_MAX_REGIONS && monotonic_ns() > space->read_ns + NS_PER_S)
        read_mappings(spaces, space);
    if (!space->map->id)
        outdate(spaces, space);
}

void address_spaces_catch_up(struct address_spaces *spaces, uint64_t time)
{
    size_t left = spaces->events.count - spaces->next_event;
    if (!left)
        return;
    struct mapping_event *event = spaces->events.items + spaces->next_event;
    if (!spaces->events_sorted)
        qsort(event, left, sizeof(*event), compare_events);
    spaces->events_sorted = true;
    for (; left && event->mapping.time <= time; left--, event++, spaces->next_event++)
        apply_event(spaces, event);
}

bool address_spaces_publish(struct address_spaces *spaces, uint64_t now)
{
    map_deinit(&spaces->listed);
    address_spaces_catch_up(spaces, now);
    drop_applied_events(spaces);
    if (spaces->events_lost) {
        map_for_each (slot, &spaces->by_pid) {
            read_mappings(spaces, slot->pointer);
            outdate(spaces, slot->pointer);
        }
    }
    spaces->events_lost = false;

    vec_for_each (serial, &spaces->outdated) {
        struct address_space *space = map_get(&spaces->by_serial, *serial);
        if (!is_live(spaces, space))
            continue;
        space->is_outdated = false;
        if (!space->map)
            read_mappings(spaces, space);
        code_map_build_tables(&spaces->code, space->map);
        spaces->sampler->ops->native->set_space(spaces->sampler, *serial,
                                                code_map_publish(&spaces->code, &space->map));
    }
    spaces->outdated.count = 0;
    bool fitted = !spaces->code.pool_overflowed;
    spaces->code.pool_overflowed = false;
    return fitted;
}

void address_spaces_free_unused(struct address_spaces *spaces)
{
    map_deinit(&spaces->listed);
    code_free_unused(&spaces->code);
}
