#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/sendfile.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/path_walk.h"
#include "base/text.h"
#include "base/units.h"
#include "base/user.h"

#define BUFFER_SIZE (256U << 10) /* a report can be hundreds of megabytes */
#define COPY_SIZE (1U << 30)

/* A link in /proc/self/fd is duplicated: opening it anew would lose its position, and sockets. */
static int open_in_place(const struct path_walk *walk)
{
    uint64_t fd;
    struct error ignored;
    struct stat ours, theirs;
    bool is_link = S_ISLNK(walk->found.st_mode);
    if (is_link && parse_number(walk->name, 0, INT_MAX, &fd, &ignored) &&
        fstat((int)fd, &ours) == 0 && fstatat(walk->directory, walk->name, &theirs, 0) == 0 &&
        ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino)
        return fcntl((int)fd, F_DUPFD_CLOEXEC, 0);
    return openat(walk->directory, walk->name,
                  O_WRONLY | O_NOCTTY | O_CLOEXEC | (is_link ? O_APPEND : O_NOFOLLOW));
}

static char *temporary_name(void)
{
    return xasprintf(".rbpf-%d-%" PRIx64 ".tmp", getpid(), monotonic_ns());
}

/* A file with no name leaves nothing behind when rbpf is killed. Naming it later takes /proc. */
static int create_hidden(struct output *output)
{
    int fd = -1;
    if (access("/proc/self/fd", X_OK) == 0)
        fd = openat(output->directory, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0) {
        output->temporary = temporary_name();
        fd = openat(output->directory, output->temporary, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC,
                    0600);
    }
    return fd;
}

/* Some file systems have no owners. The profile is worth having there too. */
static void hand_over(int fd, const char *path)
{
    struct user user = invoking_user();
    if (user.through_sudo && fchown(fd, user.uid, user.gid) != 0)
        message("%s will not belong to you: %s", path, strerror(errno));
}

static bool open_resolved(struct output *output, struct path_walk *walk, struct error *err)
{
    mode_t mode = walk->found.st_mode;
    output->in_place = mode && !S_ISREG(mode);
    if (S_ISFIFO(mode) && !is_trusted_owner(walk->found.st_uid))
        return fail(err, "cannot write %s: it is a pipe that user %u made. Choose another path",
                    output->path, walk->found.st_uid);
    if (S_ISREG(mode) && faccessat(walk->directory, walk->name, W_OK, AT_EACCESS) != 0)
        return fail_errno(err, "cannot replace %s", output->path);

    int fd;
    if (output->in_place) {
        fd = open_in_place(walk);
    } else {
        output->directory = walk->directory;
        walk->directory = -1;
        output->name = STEAL(walk->name);
        fd = create_hidden(output);
    }
    output->file = fd < 0 ? NULL : fdopen(fd, "w");
    if (!output->file) {
        fail_errno(err, "cannot write %s", output->path);
        cleanup_close(&fd);
        return false;
    }

    if (!output->in_place)
        hand_over(fd, output->path);
    return true;
}

bool output_open(struct output *output, const char *path, struct error *err)
{
    *output = (struct output){.path = xstrdup(path), .directory = -1};
    bool ok;
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) {
        output->in_place = true;
        output->file = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "w");
        ok = output->file || fail_errno(err, "cannot write to standard output");
    } else {
        CLEANUP(path_walk_deinit) struct path_walk walk;
        ok = path_walk_init(&walk, path, err) && open_resolved(output, &walk, err);
    }
    if (!ok) {
        output_deinit(output);
    } else if (!isatty(fileno(output->file))) {
        output->buffer = xmalloc(BUFFER_SIZE);
        setvbuf(output->file, output->buffer, _IOFBF, BUFFER_SIZE);
    }
    return ok;
}

bool output_publish(struct output *output, bool keep_old, struct error *err)
{
    if (!output->name)
        return true;
    int directory = output->directory;
    if (!output->temporary) {
        AUTO_FREE char *unnamed = xasprintf("/proc/self/fd/%d", fileno(output->file));
        AUTO_FREE char *temporary = temporary_name();
        if (linkat(AT_FDCWD, unnamed, directory, temporary, AT_SYMLINK_FOLLOW) != 0)
            return fail_errno(err, "cannot create %s", output->path);
        output->temporary = STEAL(temporary);
    }
    AUTO_FREE char *old = xasprintf("%s.old", output->name);
    if (keep_old && renameat(directory, output->name, directory, old) != 0 && errno != ENOENT)
        return fail_errno(err, "cannot keep the earlier %s as %s", output->path, old);
    if (renameat(directory, output->temporary, directory, output->name) != 0)
        return fail_errno(err, "cannot create %s", output->path);
    free(STEAL(output->temporary));
    free(STEAL(output->name));
    return true;
}

bool output_publish_as(struct output *output, const char *name, struct error *err)
{
    free(output->name);
    output->name = xstrdup(name);
    return output_publish(output, false, err);
}

bool output_is_displaced(const struct output *output)
{
    struct stat ours, named;
    if (output->in_place || output->name)
        return false;
    return fstat(fileno(output->file), &ours) != 0 || stat(output->path, &named) != 0 ||
           ours.st_dev != named.st_dev || ours.st_ino != named.st_ino;
}

bool output_move(struct output *output, const char *path, struct error *err)
{
    CLEANUP(output_deinit) struct output earlier = *output;
    if (!output_open(output, path, err))
        return false;
    ssize_t size;
    for (off_t offset = 0;
         (size = sendfile(fileno(output->file), fileno(earlier.file), &offset, COPY_SIZE)) > 0;)
        ;
    return size == 0 || fail_errno(err, "cannot write %s", path);
}

bool output_finish(struct output *output, struct error *err)
{
    errno = EIO; /* for an earlier write that failed, whose own errno is gone */
    bool ok = (fflush(output->file) == 0 && !ferror(output->file)) ||
              fail_errno(err, "cannot write %s", output->path);
    ok = ok && output_publish(output, false, err);
    if (fclose(STEAL(output->file)) != 0 && ok)
        ok = fail_errno(err, "cannot write %s", output->path);
    output_deinit(output);
    return ok;
}

void output_deinit(struct output *output)
{
    if (!output->path)
        return;
    cleanup_fclose(&output->file);
    if (output->temporary)
        unlinkat(output->directory, output->temporary, 0);
    cleanup_close(&output->directory);
    free(output->temporary);
    free(output->name);
    free(output->path);
    free(output->buffer);
    *output = (struct output){0};
}

int output_open_folder(const char *path, mode_t mode, struct error *err)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    AUTO_FREE char *trimmed = xstrndup(path, length);
    CLEANUP(path_walk_deinit) struct path_walk walk;
    if (!path_walk_init(&walk, trimmed, err))
        return -1;
    bool is_new = !walk.found.st_mode && mkdirat(walk.directory, walk.name, mode) == 0;
    if (!walk.found.st_mode && !is_new && errno != EEXIST) {
        fail_errno(err, "cannot make the folder %s", path);
        return -1;
    }
    int fd =
        openat(walk.directory, walk.name,
               O_RDONLY | O_DIRECTORY | O_CLOEXEC | (S_ISLNK(walk.found.st_mode) ? 0 : O_NOFOLLOW));
    if (fd < 0)
        fail_errno(err, "cannot open the folder %s", path);
    else if (is_new)
        hand_over(fd, path);
    return fd;
}
