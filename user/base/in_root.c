#include "base/in_root.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/alloc.h"

#define MAX_LINKS 40 /* as in the kernel */

/* Each link or ".." walks the path again, which a path's owner must not be able to make endless. */
#define MAX_STEPS 1024

struct walk {
    int at;
    char *done; /* the way to `at`, which has no links, so that ".." only shortens it */
    char *path;
    char *rest; /* within `path` */
};

static void walk_deinit(struct walk *walk)
{
    int cause = errno;
    cleanup_close(&walk->at);
    free(walk->done);
    free(walk->path);
    errno = cause;
}

/* Begins again at the root, with `first` in place of the names that have been followed. */
static void restart(struct walk *walk, int root, const char *first)
{
    char *path = xasprintf("%s%s%s", first, walk->rest ? "/" : "", walk->rest ?: "");
    walk_deinit(walk);
    *walk = (struct walk){openat(root, ".", O_PATH | O_CLOEXEC), xstrdup(""), path, path};
}

/* The kernel is given one name at a time, and neither follows a link nor goes up. */
int walk_in_root(int root, const char *path)
{
    CLEANUP(walk_deinit) struct walk walk = {.at = -1};
    restart(&walk, root, path);
    for (unsigned links = 0, steps = 0; walk.at >= 0 && walk.rest;) {
        const char *name = strsep(&walk.rest, "/");
        bool is_up = strcmp(name, "..") == 0, is_here = !*name || strcmp(name, ".") == 0;
        int next = openat(walk.at, is_up || is_here ? "." : name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        if (next < 0)
            return -1;
        close(walk.at);
        walk.at = next;
        char target[PATH_MAX];
        ssize_t length = readlinkat(next, "", target, sizeof(target));
        if ((length > 0 && ++links > MAX_LINKS) || ++steps > MAX_STEPS) {
            errno = ELOOP;
            return -1;
        }
        AUTO_FREE char *before = STEAL(walk.done);
        if (length > 0) {
            AUTO_FREE char *first =
                xasprintf("%s/%.*s", *target == '/' ? "" : before, (int)length, target);
            restart(&walk, root, first);
        } else if (is_up) {
            *(strrchr(before, '/') ?: before) = '\0';
            restart(&walk, root, before);
        } else {
            walk.done = is_here ? STEAL(before) : xasprintf("%s/%s", before, name);
        }
    }
    int found = walk.at;
    walk.at = -1;
    return found;
}

int find_in_root(int root, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
    /* systemd refuses openat2() to a unit with DynamicUser, as it cannot filter the mode. */
    return fd < 0 && errno == ENOSYS ? walk_in_root(root, path) : fd;
}

int open_in_root(int root, const char *path, struct error *err)
{
    /* Opening a FIFO blocks, and opening a device may do anything. */
    AUTO_CLOSE int handle = find_in_root(root, path);
    struct stat status;
    if (handle < 0 || fstat(handle, &status) != 0) {
        fail_errno(err, "cannot open %s", path);
        return -1;
    }
    if (!S_ISREG(status.st_mode)) {
        fail(err, "%s is not a regular file", path);
        return -1;
    }
    /* O_NONBLOCK, or a lease on the file would hold us up. */
    AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", handle);
    int fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        fail_errno(err, "cannot open %s", path);
    return fd;
}

char *read_in_root(int root, const char *path, size_t limit)
{
    struct error unused;
    AUTO_CLOSE int fd = open_in_root(root, path, &unused);
    if (fd < 0)
        return NULL;
    AUTO_FREE char *text = xmalloc(limit + 1);
    ssize_t size = read(fd, text, limit);
    return size < 0 ? NULL : xstrndup(text, (size_t)size);
}
