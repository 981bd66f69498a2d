#include "codemap/code_map.h"

#include "base/clock.h"
#include "elf/eh_frame.h"
#include "hash.h"
#include "unwind/space.h"

#include <sys/auxv.h>
#include <sys/stat.h>

/* A table for more .eh_frame than this is built only once a sample has needed it. */
#define EAGER_LIMIT (2 << 20)

/*
 * A released code map stays this long: samples that were taken by it are still on their way, a
 * child may have inherited it, and the next Ruby to start will want the same libraries.
 */
#define GRACE_NS (5 * NS_PER_S)

#define VDSO_KEY 1

static struct library *add_library(struct code *code, uint64_t key, struct library *library)
{
    library->key = key;
    library->needs_table = library->file && eh_frame_size(library->file) <= EAGER_LIMIT;
    map_put(&code->libraries, key, library);
    return library;
}

/*
 * Containers of one image see a file on different devices, so a build id stands in for the inode.
 * The owner is part of the key, or one user could plant names in another's profile.
 */
static uint64_t key_of(struct elf_file *file, const struct stat *status, const char *path)
{
    uint64_t key = hash_bytes(0, path, strlen(path));
    if (!file)
        return key;
    const char *id = elf_file_build_id(file);
    key = id ? hash_bytes(key, id, strlen(id))
             : hash_mix(hash_mix(key, status->st_dev), status->st_ino);
    key = hash_mix(hash_mix(key, status->st_uid), (uint64_t)status->st_size);
    return hash_bytes(key, &status->st_mtim, sizeof(status->st_mtim));
}

struct library *code_library(struct code *code, int fd, const char *path, int root)
{
    struct stat status = {0};
    fstat(fd, &status);
    struct error unused; /* frames in such a file count as `native_no_table` */
    AUTO_ELF_FILE struct elf_file *file = fd >= 0 ? elf_file_create(fd, &unused) : NULL;
    uint64_t key = key_of(file, &status, path);
    struct library *known = map_get(&code->libraries, key);
    return known ? known : add_library(code, key, library_create(STEAL(file), path, root));
}

/* The kernel gives every process the same one, so ours serves. It ends with its section headers. */
struct library *code_vdso(struct code *code)
{
    struct library *known = map_get(&code->libraries, VDSO_KEY);
    if (known)
        return known;
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    size_t size = header ? header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr) : 0;
    struct error unused;
    struct elf_file *file = elf_file_create_from_bytes(header, size, &unused);
    return add_library(code, VDSO_KEY, library_create(file, "[vdso]", -1));
}

static struct code_map *create_map(size_t capacity)
{
    struct code_map *map = xcalloc(1, sizeof(*map) + capacity * sizeof(struct region));
    map->references = 1;
    return map;
}

static void append_region(struct code_map *map, const struct region *region)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): every region has a library */
    region->library->references++;
    map->regions[map->count++] = *region;
}

static void destroy_map(struct code *code, struct code_map *map)
{
    for (size_t i = 0; i < map->count; i++)
        map->regions[i].library->references--;
    pool_free(&code->pool, map->space);
    free(map);
}

struct code_map *code_map_share(struct code_map *map)
{
    if (map)
        map->references++;
    return map;
}

void code_map_release(struct code *code, struct code_map *map)
{
    if (!map || --map->references)
        return;
    if (map->space.count)
        map->released_ns = monotonic_ns();
    else
        destroy_map(code, map);
}

/* The index of the first region that ends after `address`. */
static size_t index_after(const struct code_map *map, uint64_t address)
{
    size_t low = 0;
    for (size_t high = map ? map->count : 0; low < high;) {
        size_t middle = (low + high) / 2;
        if (map->regions[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct region *code_map_find(const struct code_map *map, uint64_t address)
{
    size_t index = index_after(map, address);
    return map && index < map->count && map->regions[index].start <= address ? &map->regions[index]
                                                                             : NULL;
}

void code_map_add(struct code *code, struct code_map **map, struct library *library,
                  const struct mapping *mapping)
{
    uint64_t start = mapping->start, end = mapping->end;
    struct region added = {start, end, start - mapping->offset, library};
    if (library && library->file)
        elf_file_load_bias(library->file, start, mapping->offset, true, &added.bias);

    /* An mprotect announces part of a mapping again. */
    struct code_map *old = *map;
    const struct region *known = code_map_find(old, start);
    if (known && known->library == library && known->bias == added.bias && end <= known->end)
        return;

    size_t count = old ? old->count : 0;
    size_t first = index_after(old, start);
    size_t last = first;
    while (last < count && old->regions[last].start < end)
        last++;
    if (first == last && (!library || count == CODE_MAX_REGIONS))
        return;

    *map = create_map(count + 1);
    for (size_t i = 0; old && i < first; i++)
        append_region(*map, &old->regions[i]);
    if (library)
        append_region(*map, &added);
    for (size_t i = last; i < count; i++)
        append_region(*map, &old->regions[i]);
    code_map_release(code, old);
}

static struct pool_range add_to_pool(struct code *code, const unwind_words *words)
{
    struct pool_range range = pool_add(&code->pool, words->items, words->count);
    code->pool_overflowed |= range.count < words->count;
    return range;
}

static void build_table(struct code *code, struct library *library)
{
    bool fits_now = pool_has_room(&code->pool, library->unplaced_rows);
    if ((library->has_table && !fits_now) || !library->needs_table || !library->file)
        return;
    unwind_words rows = {0};
    unwind_table_build(&rows, library->file);
    library->rows = add_to_pool(code, &rows);
    library->unplaced_rows = rows.count - library->rows.count;
    library->has_table = true;
    vec_deinit(&rows);
}

void code_map_build_tables(struct code *code, const struct code_map *map)
{
    for (size_t i = 0; map && i < map->count; i++)
        build_table(code, map->regions[i].library);
}

static uint32_t encode(const struct code_map *map, unwind_words *words)
{
    AUTO_FREE struct space_region *regions = xcalloc(map->count + 1, sizeof(*regions));
    uint64_t identity = 0;
    for (size_t i = 0; i < map->count; i++) {
        const struct region *region = &map->regions[i];
        struct library *library = region->library;
        regions[i] = (struct space_region){region->start, region->end, region->bias, library->rows,
                                           library->is_vm};
        identity = hash_mix(identity, library->key);
    }
    return space_encode(words, regions, map->count, identity);
}

uint32_t code_map_publish(struct code *code, struct code_map **map)
{
    struct code_map *old = *map;
    if (!old || !old->count)
        return 0;
    unwind_words words = {0};
    uint32_t id = encode(old, &words);
    struct code_map *same = code_map_share(map_get(&code->published, id));
    if (!same) {
        same = create_map(old->count);
        for (size_t i = 0; i < old->count; i++)
            append_region(same, &old->regions[i]);
        same->space = add_to_pool(code, &words);
        if (same->space.count) {
            same->id = id;
            map_put(&code->published, id, same);
        }
    }
    vec_deinit(&words);
    *map = same;
    code_map_release(code, old);
    return same->space.first;
}

static void free_unused(struct code *code, uint64_t released_before_ns)
{
    VEC(uint64_t) keys = {0};
    map_for_each (slot, &code->published) {
        const struct code_map *map = slot->pointer;
        if (!map->references && map->released_ns < released_before_ns)
            vec_push(&keys, slot->key);
    }
    while (keys.count)
        destroy_map(code, map_remove(&code->published, keys.items[--keys.count]));

    map_for_each (slot, &code->libraries)
        if (!((const struct library *)slot->pointer)->references)
            vec_push(&keys, slot->key);
    vec_for_each (key, &keys) {
        struct library *library = map_remove(&code->libraries, *key);
        pool_free(&code->pool, library->rows);
        library_destroy(library);
    }
    vec_deinit(&keys);
}

void code_free_unused(struct code *code)
{
    uint64_t now = monotonic_ns();
    free_unused(code, now > GRACE_NS ? now - GRACE_NS : 0);
}

void code_deinit(struct code *code)
{
    free_unused(code, UINT64_MAX);
    map_deinit(&code->published);
    map_deinit(&code->libraries);
    pool_deinit(&code->pool);
}
