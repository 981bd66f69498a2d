#include "elf/debug_file.h"

#include "base/reader.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <zlib.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"

struct elf_file *elf_file_open_in_root(int root, const char *path, struct error *err)
{
    /* O_PATH, because opening a FIFO blocks and opening a device may do anything. */
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    AUTO_CLOSE int handle = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
    struct stat status;
    if (handle < 0 || fstat(handle, &status) != 0) {
        fail_errno(err, "cannot open %s", path);
        return NULL;
    }
    if (!S_ISREG(status.st_mode)) {
        fail(err, "%s is not a regular file", path);
        return NULL;
    }
    /* O_NONBLOCK, or a lease on the file would hold us up. */
    AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", handle);
    int fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        fail_errno(err, "cannot open %s", path);
        return NULL;
    }
    return elf_file_create(fd, err);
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

/* The build id vouches for the file, so one in our own root serves as well as the target's. */
static struct elf_file *find_with_build_id(int root, const char *path, const char *id)
{
    AUTO_CLOSE int own_root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    const int roots[] = {root, own_root};
    for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
        struct error ignored;
        AUTO_ELF_FILE struct elf_file *found = elf_file_open_in_root(roots[i], path, &ignored);
        if (found && has_build_id(found, id))
            return STEAL(found);
    }
    return NULL;
}

static struct elf_file *find_by_build_id(int root, const char *id)
{
    if (!id || !id[0])
        return NULL;
    AUTO_FREE char *path = xasprintf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", id, id + 2);
    return find_with_build_id(root, path, id);
}

static struct elf_file *find_by_link(struct elf_file *file, int root, const char *path)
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
        struct error ignored;
        AUTO_FREE char *candidate = xasprintf("%s%.*s%s/%s", places[i].before, (int)(slash - path),
                                              path, places[i].after, name);
        AUTO_ELF_FILE struct elf_file *found = elf_file_open_in_root(root, candidate, &ignored);
        if (found && (id ? has_build_id(found, id) : has_checksum(found, checksum)))
            return STEAL(found);
    }
    return NULL;
}

struct elf_file *elf_find_debug_file(struct elf_file *file, int root, const char *path)
{
    struct elf_file *found = find_by_build_id(root, elf_file_build_id(file));
    return found ? found : find_by_link(file, root, path);
}

struct elf_file *elf_find_shared_debug_file(const struct elf_file *file, int root)
{
    /* The section holds a path and a build id. */
    size_t size;
    AUTO_FREE char *path = elf_file_load_section(file, ".gnu_debugaltlink", &size);
    size_t path_size = path ? strlen(path) + 1 : 0;
    if (!path || path_size >= size)
        return NULL;
    char id[ELF_BUILD_ID_TEXT];
    elf_format_build_id(id, (const uint8_t *)path + path_size, size - path_size);
    struct elf_file *found = find_by_build_id(root, id);
    return found ? found : find_with_build_id(root, path, id);
}
