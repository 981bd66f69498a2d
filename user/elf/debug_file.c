#include "elf/debug_file.h"

#include "base/in_root.h"
#include "base/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <zlib.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"

struct elf_file *elf_file_open_in_root(int root, const char *path, struct error *err)
{
    int fd = open_in_root(root, path, err);
    if (fd < 0)
        return NULL;
    struct elf_file *file = elf_file_create(fd, err);
    if (!file)
        fail_within(err, "cannot read %s", path);
    return file;
}

static bool has_build_id(struct elf_file *file, const char *id)
{
    const char *own = elf_file_build_id(file);
    return own && strcmp(own, id) == 0;
}

static bool has_checksum(const struct elf_file *file, uint32_t expected)
{
    uint64_t size = elf_file_size(file);
    if (size > ELF_MAX_LIBELF)
        return false;
    uint8_t block[16384];
    uLong checksum = 0;
    for (uint64_t offset = 0; offset < size; offset += sizeof(block)) {
        size_t length = size - offset < sizeof(block) ? size - offset : sizeof(block);
        if (!elf_file_read(file, offset, block, length))
            return false;
        checksum = crc32(checksum, block, (uInt)length);
    }
    return checksum == expected;
}

/* A place where there is no file is no obstacle: most places are empty. */
struct search {
    int root;
    struct error obstacle; /* the first one */
};

static struct elf_file *open_candidate(struct search *search, int root, const char *path)
{
    struct error err;
    struct elf_file *file = root < 0 ? NULL : elf_file_open_in_root(root, path, &err);
    if (!file && root >= 0 && err.code != ENOENT && err.code != ENOTDIR &&
        !search->obstacle.message[0])
        search->obstacle = err;
    return file;
}

static void pass_over(struct search *search, const char *path)
{
    if (!search->obstacle.message[0])
        fail(&search->obstacle, "%s does not match this build", path);
}

/* The build id vouches for the file, so one in our own root serves as well as the target's. */
static struct elf_file *find_with_build_id(struct search *search, const char *path, const char *id)
{
    AUTO_CLOSE int own_root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (own_root < 0)
        fail_errno(&search->obstacle, "cannot look for %s", path);
    const int roots[] = {search->root, own_root};
    for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
        AUTO_ELF_FILE struct elf_file *found = open_candidate(search, roots[i], path);
        if (found && has_build_id(found, id))
            return STEAL(found);
        if (found)
            pass_over(search, path);
    }
    return NULL;
}

static struct elf_file *find_by_build_id(struct search *search, const char *id)
{
    if (!id || !id[0])
        return NULL;
    AUTO_FREE char *path = xasprintf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", id, id + 2);
    return find_with_build_id(search, path, id);
}

static struct elf_file *find_by_link(struct search *search, struct elf_file *file, const char *path)
{
    /* The section holds a file name, padding to four bytes, and the debug file's CRC-32. */
    size_t size;
    AUTO_FREE char *name = elf_file_load_section(file, ".gnu_debuglink", &size);
    const char *slash = strrchr(path, '/');
    if (!name || !slash || strchr(name, '/'))
        return NULL;
    struct reader reader = reader_of(name, size);
    reader_seek(&reader, (strlen(name) + 4) & ~3ULL);
    uint32_t checksum = (uint32_t)reader_uint(&reader, 4);
    if (reader.failed)
        return NULL;

    static const struct {
        const char *before, *after;
    } places[] = {{"", "/.debug"}, {DEBUG_DIRECTORY, ""}, {"", ""}};
    const char *id = elf_file_build_id(file);
    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        AUTO_FREE char *candidate = xasprintf("%s%.*s%s/%s", places[i].before, (int)(slash - path),
                                              path, places[i].after, name);
        AUTO_ELF_FILE struct elf_file *found = open_candidate(search, search->root, candidate);
        if (found && (id ? has_build_id(found, id) : has_checksum(found, checksum)))
            return STEAL(found);
        if (found)
            pass_over(search, candidate);
    }
    return NULL;
}

struct elf_file *elf_find_debug_file(struct elf_file *file, int root, const char *path)
{
    struct search search = {.root = root};
    struct elf_file *found = find_by_build_id(&search, elf_file_build_id(file));
    if (!found)
        found = find_by_link(&search, file, path);
    if (!found && search.obstacle.message[0])
        elf_file_note_problem(file, "no debug file could be used: %s", search.obstacle.message);
    return found;
}

struct elf_file *elf_find_shared_debug_file(const struct elf_file *file, int root)
{
    /* Stripping leaves the link behind. */
    if (!elf_file_section(file, ".debug_info"))
        return NULL;
    /* The section holds a path and a build id. */
    size_t size;
    AUTO_FREE char *path = elf_file_load_section(file, ".gnu_debugaltlink", &size);
    size_t path_size = path ? strlen(path) + 1 : 0;
    if (!path || path_size >= size)
        return NULL;
    char id[ELF_BUILD_ID_TEXT];
    elf_format_build_id(id, (const uint8_t *)path + path_size, size - path_size);
    struct search search = {.root = root};
    struct elf_file *found = find_by_build_id(&search, id);
    if (!found)
        found = find_with_build_id(&search, path, id);
    if (!found)
        elf_file_note_problem(file, "part of its DWARF is missing: %.1024s",
                              search.obstacle.message[0] ? search.obstacle.message : path);
    return found;
}
