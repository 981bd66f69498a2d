#include "agent/cursor.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"

/* The line is always as long, and written in place, so that a full disk does not stop it. */
#define FIRST_LINE "%020" PRIu64 " %020" PRIu64 "\n"

static void check_write(struct cursor *cursor, bool written)
{
    if (!written && !cursor->cannot_write)
        message("cannot write %s: %s. The next agent may push some intervals again", cursor->path,
                strerror(errno));
    cursor->cannot_write = !written;
}

void cursor_move(struct cursor *cursor, uint64_t interval, uint64_t parts)
{
    cursor->interval = interval;
    cursor->parts = parts;
    check_write(cursor, lseek(cursor->fd, 0, SEEK_SET) == 0 &&
                            dprintf(cursor->fd, FIRST_LINE, interval, parts) > 0);
}

void cursor_rewind(struct cursor *cursor, uint64_t interval, const interval_list *known)
{
    bool written = lseek(cursor->fd, 0, SEEK_END) > 0;
    vec_for_each (later, known) {
        if (later->id <= interval || later->id >= cursor->interval)
            continue;
        map_put_number(&cursor->ahead, later->id, 1);
        written = written && dprintf(cursor->fd, "%" PRIu64 "\n", later->id) > 0;
    }
    check_write(cursor, written);
    cursor_move(cursor, interval, 0);
}

static bool load(struct cursor *cursor, struct error *err)
{
    AUTO_FCLOSE FILE *file = fdopen(fcntl(cursor->fd, F_DUPFD_CLOEXEC, 0), "r");
    char line[64], *rest = line;
    if (file && fgets(line, sizeof(line), file)) {
        cursor->interval = strtoull(rest, &rest, 10);
        cursor->parts = strtoull(rest, &rest, 10);
        if (*rest != '\n')
            message("%s is damaged, so some intervals may be pushed again", cursor->path);
    }
    for (uint64_t id; file && fgets(line, sizeof(line), file) && (id = strtoull(line, NULL, 10));)
        map_put_number(&cursor->ahead, id, 1);
    return (file && !ferror(file)) || fail_errno(err, "cannot read %s", cursor->path);
}

bool cursor_open(struct cursor *cursor, const char *folder, struct error *err)
{
    *cursor = (struct cursor){.path = xasprintf("%s/.pushed", folder)};
    cursor->fd = open(cursor->path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    struct stat status;
    if (cursor->fd < 0 || fstat(cursor->fd, &status) != 0)
        return fail_errno(err, "cannot open %s", cursor->path);
    if (!S_ISREG(status.st_mode) || status.st_nlink != 1)
        return fail(err, "%s is not the agent's own file. Remove it", cursor->path);
    if (!load(cursor, err))
        return false;
    cursor_move(cursor, cursor->interval, cursor->parts);
    return true;
}

void cursor_deinit(struct cursor *cursor)
{
    if (!cursor->path)
        return;
    cleanup_close(&cursor->fd);
    map_deinit(&cursor->ahead);
    free(cursor->path);
}

bool cursor_is_pushed(const struct cursor *cursor, uint64_t id)
{
    return id < cursor->interval || map_get_number(&cursor->ahead, id);
}
