#include "agent/cursor.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/text.h"

/*
 * The file has these lines:
 *
 *   the oldest interval that is not done, and 0
 *   "services", the naming and the cutting
 *   the head, and then each of `lagging`, as interval, service and parts
 *   each id of `ahead`
 *
 * The first format had only the first line, with a count of parts in place of the 0, and the ids.
 * An agent that knows no other reads the first line alone, and so leaves nothing out.
 *
 * Lines keep their length and are written in place, so a full disk does not stop them. None crosses
 * the end of a page, so a kill cannot tear one.
 */
#define LINE_SIZE 64
#define FIRST_LINE_SIZE 42
#define SECOND_LINE_WORD "services"
#define MAX_NUMBERS 3

static void check_write(struct cursor *cursor, bool written)
{
    if (!written && !cursor->cannot_write)
        message("cannot write %s: %s. The next agent may push some intervals again", cursor->path,
                strerror(errno));
    cursor->cannot_write = !written;
}

uint64_t cursor_oldest(const struct cursor *cursor)
{
    uint64_t oldest = cursor->head.interval;
    for (size_t i = 0; i < MAX_LAGGING; i++)
        if (cursor->lagging[i].service && cursor->lagging[i].interval < oldest)
            oldest = cursor->lagging[i].interval;
    return oldest;
}

bool cursor_has_passed(const struct cursor *cursor, uint64_t id, uint64_t service)
{
    return id < cursor->head.interval ||
           (id == cursor->head.interval && service < cursor->head.service);
}

struct position *cursor_find(struct cursor *cursor, uint64_t service)
{
    for (size_t i = 0; i < MAX_LAGGING; i++)
        if (cursor->lagging[i].service == service)
            return &cursor->lagging[i];
    return NULL;
}

static bool write_at(const struct cursor *cursor, size_t offset, const char *text)
{
    size_t size = strlen(text);
    errno = ENOSPC; /* which is what a short write means */
    return pwrite(cursor->fd, text, size, (off_t)offset) == (ssize_t)size;
}

static bool write_first_line(const struct cursor *cursor)
{
    AUTO_FREE char *line = xasprintf("%020" PRIu64 " %020d\n", cursor_oldest(cursor), 0);
    return write_at(cursor, 0, line);
}

static bool write_position(const struct cursor *cursor, const struct position *position)
{
    size_t index = position == &cursor->head ? 2 : 3 + (size_t)(position - cursor->lagging);
    AUTO_FREE char *line = xasprintf("%020" PRIu64 " %020" PRIu64 " %021" PRIu64 "\n",
                                     position->interval, position->service, position->parts);
    return write_at(cursor, index * LINE_SIZE, line);
}

/*
 * It begins by cutting the file down to its first line. If it gets no further than some line, the
 * next agent goes by that first one.
 */
static bool write_all(const struct cursor *cursor)
{
    AUTO_FREE char *second = xasprintf(SECOND_LINE_WORD " %020" PRIu64 " %055" PRIu64 "\n",
                                       cursor->naming, cursor->cutting);
    bool written = write_first_line(cursor) && ftruncate(cursor->fd, FIRST_LINE_SIZE) == 0 &&
                   write_at(cursor, FIRST_LINE_SIZE, second) &&
                   write_position(cursor, &cursor->head);
    for (size_t i = 0; i < MAX_LAGGING; i++)
        written = written && write_position(cursor, &cursor->lagging[i]);
    written = written && lseek(cursor->fd, 0, SEEK_END) > 0;
    map_for_each (id, &cursor->ahead)
        if (id->key >= cursor_oldest(cursor))
            written = written && dprintf(cursor->fd, "%" PRIu64 "\n", id->key) > 0;
    return written;
}

void cursor_move(struct cursor *cursor, struct position *position, struct position to)
{
    /* After a power cut, the head must not be past a service whose own position was lost. */
    bool is_new = position != &cursor->head && !position->service;
    *position = to;
    check_write(cursor, cursor->cannot_write
                            ? write_all(cursor)
                            : write_position(cursor, position) && write_first_line(cursor) &&
                                  (!is_new || fdatasync(cursor->fd) == 0));
}

/* Returns whether the store has some of what lies after the new position. */
static bool move_back(struct cursor *cursor, uint64_t interval)
{
    struct position head = cursor->head;
    uint64_t oldest = cursor_oldest(cursor);
    for (size_t i = 0; i < MAX_LAGGING; i++)
        if (cursor->lagging[i].interval >= interval)
            cursor->lagging[i] = (struct position){0};
    cursor->head = (struct position){.interval = interval};
    return oldest < head.interval || head.service || head.parts;
}

void cursor_rewind(struct cursor *cursor, uint64_t interval, const interval_list *known)
{
    uint64_t oldest = cursor_oldest(cursor);
    vec_for_each (later, known)
        if (later->id > interval && later->id < oldest)
            map_put_number(&cursor->ahead, later->id, 1);
    if (move_back(cursor, interval))
        message("the clock was set back while intervals were pushed in part. Those that are now in "
                "the future will be pushed whole, so the store may get some samples twice");
    check_write(cursor, write_all(cursor));
}

/* How many numbers the line has, or zero if it has anything else. */
static size_t parse_numbers(const char *line, uint64_t numbers[MAX_NUMBERS])
{
    size_t count = 0;
    for (; *(line += strspn(line, " \t\r\n")); count++) {
        if (count == MAX_NUMBERS || !strchr("0123456789", *line))
            return 0;
        numbers[count] = strtoull(line, NULL, 10);
        line += strspn(line, "0123456789");
    }
    return count;
}

/* What the file says beside the positions. */
struct saved {
    struct position first_line;
    size_t positions;
    bool has_services;
    bool is_damaged;
};

static void take_line(struct cursor *cursor, struct saved *saved, size_t index, const char *line)
{
    uint64_t numbers[MAX_NUMBERS];
    bool is_second = index == 1 && text_starts_with(line, SECOND_LINE_WORD);
    size_t count = parse_numbers(line + (is_second ? strlen(SECOND_LINE_WORD) : 0), numbers);
    if (index == 0 && count == 2) {
        saved->first_line = (struct position){.interval = numbers[0], .parts = numbers[1]};
    } else if (is_second && count == 2) {
        saved->has_services = true;
        cursor->naming = numbers[0];
        cursor->cutting = numbers[1];
    } else if (count == 3 && saved->has_services && saved->positions <= MAX_LAGGING) {
        *(saved->positions ? &cursor->lagging[saved->positions - 1] : &cursor->head) =
            (struct position){numbers[0], numbers[1], numbers[2]};
        saved->positions++;
    } else if (index && count == 1) {
        map_put_number(&cursor->ahead, numbers[0], 1);
    } else {
        saved->is_damaged |= line[strspn(line, " \t\r\n")] != '\0';
    }
}

static bool load(struct cursor *cursor, struct saved *saved, struct error *err)
{
    AUTO_FCLOSE FILE *file = fdopen(fcntl(cursor->fd, F_DUPFD_CLOEXEC, 0), "r");
    char line[2 * LINE_SIZE];
    for (size_t index = 0; file && fgets(line, sizeof(line), file); index++)
        take_line(cursor, saved, index, line);
    saved->is_damaged |= saved->has_services && saved->positions != 1 + MAX_LAGGING;
    return (file && !ferror(file)) || fail_errno(err, "cannot read %s", cursor->path);
}

/* Returns whether a service was part way through an interval. */
static bool forget_parts(struct cursor *cursor)
{
    bool had_parts = cursor->head.parts;
    cursor->head.parts = 0;
    for (size_t i = 0; i < MAX_LAGGING; i++) {
        had_parts |= cursor->lagging[i].parts != 0;
        cursor->lagging[i].parts = 0;
    }
    return had_parts;
}

/* An agent that knows only the first line has moved it, if it is past the others. */
static bool holds_positions(const struct cursor *cursor, const struct saved *saved)
{
    return saved->has_services && !saved->is_damaged && !saved->first_line.parts &&
           saved->first_line.interval <= cursor_oldest(cursor);
}

/* Where it is not known which samples have arrived, repeating some is better than losing any. */
static void adapt(struct cursor *cursor, const struct saved *saved, const char *folder,
                  uint64_t naming, uint64_t cutting)
{
    bool is_whole = holds_positions(cursor, saved), is_named_alike = cursor->naming == naming;
    if (is_whole && is_named_alike && cursor->cutting == cutting)
        return;
    if (saved->is_damaged)
        message("%s is damaged, so some intervals may be pushed again", cursor->path);
    if (!is_whole) {
        memset(cursor->lagging, 0, sizeof(cursor->lagging));
        cursor->head = saved->first_line;
    }
    uint64_t oldest = cursor_oldest(cursor);
    AUTO_FREE char *path = archive_path(folder, oldest);
    if (is_named_alike ? forget_parts(cursor) : move_back(cursor, oldest))
        message("an agent of another version, or with other options, pushed a part of the "
                "intervals from %s on. What it left unfinished is pushed anew, so the store may "
                "get some samples twice",
                path);
    cursor->naming = naming;
    cursor->cutting = cutting;
    check_write(cursor, write_all(cursor));
}

bool cursor_open(struct cursor *cursor, const char *folder, uint64_t naming, uint64_t cutting,
                 struct error *err)
{
    *cursor = (struct cursor){.path = xasprintf("%s/.pushed", folder)};
    cursor->fd = open(cursor->path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    struct stat status;
    if (cursor->fd < 0 || fstat(cursor->fd, &status) != 0)
        return fail_errno(err, "cannot open %s", cursor->path);
    if (!S_ISREG(status.st_mode) || status.st_nlink != 1)
        return fail(err, "%s is not the agent's own file. Remove it", cursor->path);
    /* The pusher of a killed agent lives on for a moment, to record the answer that it awaits. */
    flock(cursor->fd, LOCK_EX);
    struct saved saved = {0};
    if (!load(cursor, &saved, err))
        return false;
    adapt(cursor, &saved, folder, naming, cutting);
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
