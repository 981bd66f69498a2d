#include "base/path_walk.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/alloc.h"
#include "base/user.h"

#define MAX_LINKS 40
#define DIRECTORY_FLAGS (O_PATH | O_DIRECTORY | O_CLOEXEC)

void path_walk_deinit(struct path_walk *walk)
{
    cleanup_close(&walk->directory);
    free(walk->rest);
    free(walk->name);
}

bool is_trusted_owner(uid_t owner)
{
    return owner == 0 || owner == geteuid() || owner == invoking_user().uid;
}

static bool in_procfs(int directory)
{
    struct statfs filesystem;
    return fstatfs(directory, &filesystem) == 0 && filesystem.f_type == PROC_SUPER_MAGIC;
}

static bool enter(struct path_walk *walk, const char *name, int flags)
{
    int directory = openat(walk->directory, name, DIRECTORY_FLAGS | flags);
    if (directory < 0)
        return false;
    cleanup_close(&walk->directory);
    walk->directory = directory;
    return true;
}

static bool take_name(struct path_walk *walk)
{
    size_t length = strcspn(walk->rest, "/");
    free(walk->name);
    walk->name = length ? xstrndup(walk->rest, length) : xstrdup(".");
    memmove(walk->rest, walk->rest + length, strlen(walk->rest + length) + 1);
    if (!*walk->rest)
        return true;
    memmove(walk->rest, walk->rest + 1, strlen(walk->rest));
    return false;
}

static bool follow_link(struct path_walk *walk, int link, bool last)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(link, "", target, sizeof(target));
    if (length <= 0)
        return false;
    char *rest = xasprintf("%.*s%s%s", (int)length, target, last ? "" : "/", walk->rest);
    free(walk->rest);
    walk->rest = rest;
    return target[0] != '/' || enter(walk, "/", 0);
}

bool path_walk_init(struct path_walk *walk, const char *path, struct error *err)
{
    *walk = (struct path_walk){.directory = AT_FDCWD, .rest = xstrdup(path)};
    bool ok = enter(walk, path[0] == '/' ? "/" : ".", 0);
    for (unsigned links = 0; ok;) {
        bool last = take_name(walk);
        AUTO_CLOSE int entry = openat(walk->directory, walk->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        walk->found.st_mode = 0;
        if (entry < 0 && last && errno == ENOENT)
            return true;
        if (entry < 0 || fstat(entry, &walk->found) != 0)
            break;

        bool is_link = S_ISLNK(walk->found.st_mode);
        if (is_link && !is_trusted_owner(walk->found.st_uid))
            return fail(err,
                        "cannot write %s: '%s' is a link that user %u made. Choose another path",
                        path, walk->name, walk->found.st_uid);
        /* Only the kernel can follow a link such as /proc/PID/root. */
        if (is_link && !in_procfs(walk->directory)) {
            errno = ELOOP;
            ok = ++links <= MAX_LINKS && follow_link(walk, entry, last);
        } else if (last) {
            return true;
        } else {
            ok = enter(walk, walk->name, is_link ? 0 : O_NOFOLLOW);
        }
    }
    return fail_errno(err, "cannot write %s", path);
}
