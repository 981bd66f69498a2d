#include "proc/maps.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/in_root.h"
#include "base/map.h"
#include "base/text.h"

#define MAX_MAPS_TEXT (64 << 20)
#define MAX_CHROOT_DEPTH 256UL

/* "START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH". */
static bool parse_executable(char *line, struct mapping *mapping)
{
    const char *permissions = strchr(line, ' ');
    if (!permissions || strnlen(permissions, 5) < 5 || permissions[3] != 'x')
        return false;
    mapping->start = strtoull(line, &line, 16);
    mapping->end = strtoull(line + 1, NULL, 16);
    mapping->offset = strtoull(permissions + 5, &line, 16);
    unsigned major = (unsigned)strtoul(line, &line, 16);
    if (*line != ':')
        return false;
    unsigned minor = (unsigned)strtoul(line + 1, &line, 16);
    mapping->device = makedev(major, minor);
    mapping->inode = strtoull(line, &line, 10);
    mapping->path = line + strspn(line, " ");
    return true;
}

char *maps_read(pid_t pid)
{
    return proc_read_whole(pid, "maps", MAX_MAPS_TEXT);
}

bool mappings_init(struct mappings *mappings, pid_t pid, struct error *err)
{
    *mappings = (struct mappings){.text = maps_read(pid)};
    if (!mappings->text)
        return proc_fail(err, pid, "mappings");
    for (char *rest = mappings->text; rest;) {
        struct mapping mapping = {0};
        if (parse_executable(strsep(&rest, "\n"), &mapping))
            vec_push(&mappings->list, mapping);
    }
    return true;
}

void mappings_deinit(struct mappings *mappings)
{
    vec_deinit(&mappings->list);
    free(STEAL(mappings->text));
}

/* Opening a device or a FIFO for real could block or act, so the kind is checked first. */
static int reopen_regular(int handle, uint64_t inode)
{
    AUTO_CLOSE int owned = handle;
    struct stat status;
    if (owned < 0 || fstat(owned, &status) != 0)
        return -1;
    if (!S_ISREG(status.st_mode) || (inode && status.st_ino != inode)) {
        errno = ESTALE;
        return -1;
    }
    char path[64];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", owned);
    return proc_count_failure(open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

/*
 * The paths in /proc/PID/maps do not begin at a chroot, but at our own root or at that of the
 * process's mount namespace. ".." leads out of another process's root, and stops just there.
 */
static int open_outermost_root(int root)
{
    char path[3 * MAX_CHROOT_DEPTH + 1];
    for (size_t end = 0; end < 3 * MAX_CHROOT_DEPTH; end += 3)
        memcpy(path + end, "../", 4);
    return proc_count_failure(openat(root, path, O_PATH | O_DIRECTORY | O_CLOEXEC));
}

static int open_under(int root, const struct mapping *mapping)
{
    return reopen_regular(proc_count_failure(find_in_root(root, mapping->path)), mapping->inode);
}

/* A lack of descriptors would defeat the next attempt too, and must be what errno says. */
static bool should_try_on(int fd)
{
    return fd < 0 && !is_resource_error(errno);
}

static int open_by_path(const struct mapping *mapping, pid_t pid)
{
    AUTO_CLOSE int root = proc_open(pid, "root", O_PATH | O_DIRECTORY);
    if (root < 0)
        return -1;
    int fd = open_under(root, mapping);
    if (!should_try_on(fd))
        return fd;
    AUTO_CLOSE int outermost = open_outermost_root(root);
    return outermost < 0 ? -1 : open_under(outermost, mapping);
}

int mapping_open(const struct mapping *mapping, pid_t pid)
{
    char name[64];
    snprintf(name, sizeof(name), "map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    int fd = reopen_regular(proc_open(pid, name, O_PATH), 0);
    if (should_try_on(fd))
        fd = reopen_regular(proc_open(pid, "exe", O_PATH), mapping->inode);
    if (should_try_on(fd))
        fd = open_by_path(mapping, pid);
    return fd;
}

static bool lies_outside(int root, const char *path)
{
    char link[64], folder[PATH_MAX];
    snprintf(link, sizeof(link), "/proc/self/fd/%d", root);
    ssize_t length = readlink(link, folder, sizeof(folder) - 2);
    if (length <= 1)
        return false;
    memcpy(folder + length, "/", 2);
    return !text_starts_with(path, folder);
}

int mapping_open_root(const struct mapping *mapping, pid_t pid)
{
    int root = proc_open(pid, "root", O_PATH | O_DIRECTORY);
    if (root < 0 || !lies_outside(root, mapping->path))
        return root;
    int outermost = open_outermost_root(root);
    close(root);
    return outermost;
}

static bool is_still_mapped(struct mapped_file file, pid_t pid, struct error *err)
{
    CLEANUP(mappings_deinit) struct mappings mappings;
    if (!mappings_init(&mappings, pid, err))
        return false;
    vec_for_each (mapping, &mappings.list)
        if (mapping->device == file.device && mapping->inode == file.inode)
            return true;
    fail(err, "process %d has exited or started another program", pid);
    err->code = ESRCH;
    return false;
}

bool mapped_file_open_memory(struct mapped_file file, pid_t pid, struct proc_memory *memory,
                             struct error *err)
{
    if (proc_memory_open(memory, pid, err) && is_still_mapped(file, pid, err))
        return true;
    proc_memory_close(memory);
    return false;
}

uint64_t file_fingerprint(int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return 0;
    const uint64_t facts[] = {status.st_dev, status.st_ino, (uint64_t)status.st_size,
                              (uint64_t)status.st_mtim.tv_sec, (uint64_t)status.st_mtim.tv_nsec};
    return hash_bytes(0, facts, sizeof(facts)) | 1;
}
