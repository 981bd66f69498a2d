#include "proc/maps.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/map.h"

#define MAX_MAPS_TEXT (64 << 20)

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

bool mappings_init(struct mappings *mappings, pid_t pid, struct error *err)
{
    *mappings = (struct mappings){.text = proc_read(pid, "maps", MAX_MAPS_TEXT, NULL)};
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

static int find_under_root(pid_t pid, const char *path)
{
    AUTO_CLOSE int root = proc_open(pid, "root", O_PATH | O_DIRECTORY);
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    return root < 0 ? -1
                    : proc_count_failure((int)syscall(SYS_openat2, root, path, &how, sizeof(how)));
}

int mapping_open(const struct mapping *mapping, pid_t pid)
{
    char name[64];
    snprintf(name, sizeof(name), "map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    int fd = reopen_regular(proc_open(pid, name, O_PATH), 0);
    if (fd < 0)
        fd = reopen_regular(proc_open(pid, "exe", O_PATH), mapping->inode);
    if (fd < 0)
        fd = reopen_regular(find_under_root(pid, mapping->path), mapping->inode);
    return fd;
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
