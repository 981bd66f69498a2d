#include "process/app_root.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/in_root.h"
#include "base/text.h"
#include "proc/proc.h"

#define MAX_LEVELS_UP 8

/* With a slash at the end. Empty if it has no path. */
static char *path_of_folder(int fd)
{
    AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", fd);
    char path[PATH_MAX];
    ssize_t length = readlink(link, path, sizeof(path));
    if (length <= 0 || path[0] != '/')
        return xstrdup("");
    return xasprintf("%.*s%s", (int)length, path, length > 1 ? "/" : "");
}

static bool has_gemfile(int folder)
{
    struct stat status;
    return fstatat(folder, "Gemfile", &status, AT_SYMLINK_NOFOLLOW) == 0 ||
           fstatat(folder, "gems.rb", &status, AT_SYMLINK_NOFOLLOW) == 0;
}

/* The length of the start of `path` that has a Gemfile, or 0. `working` is that path, opened. */
static size_t find_gemfile(int working, const char *path)
{
    AUTO_CLOSE int above = -1;
    size_t length = strlen(path);
    for (int level = 0, folder = working; level <= MAX_LEVELS_UP && length > 1 && folder >= 0;
         level++) {
        if (has_gemfile(folder))
            return length;
        folder = openat(folder, "..", O_PATH | O_DIRECTORY | O_CLOEXEC);
        cleanup_close(&above);
        above = folder;
        length = (size_t)((const char *)memrchr(path, '/', length - 1) - path) + 1;
    }
    return 0;
}

char *app_root_of(pid_t pid, bool or_working)
{
    AUTO_CLOSE int working = proc_open(pid, "cwd", O_PATH | O_DIRECTORY);
    AUTO_CLOSE int top = proc_open(pid, "root", O_PATH | O_DIRECTORY);
    if (working < 0 || top < 0)
        return NULL;
    AUTO_FREE char *whole = path_of_folder(working);
    AUTO_FREE char *jail = path_of_folder(top);
    if (!*jail || !text_starts_with(whole, jail))
        return NULL;
    const char *path = whole + strlen(jail) - 1;
    size_t length = find_gemfile(working, path) ?: or_working ? strlen(path) : 0;
    return length > 1 ? xstrndup(path, length) : NULL;
}

bool app_root_has_gemfile(pid_t pid, const char *root)
{
    AUTO_CLOSE int top = proc_open(pid, "root", O_PATH | O_DIRECTORY);
    AUTO_CLOSE int folder = find_in_root(top, root);
    return folder >= 0 && has_gemfile(folder);
}
