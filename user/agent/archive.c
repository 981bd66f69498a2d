#include "agent/archive.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"

#define NAME_FORMAT "%Y-%m-%dT%H-%M-%S."
#define MS_PER_S 1000
#define BLOCK_SIZE 4096

static char *name_of(uint64_t id)
{
    char start[64];
    struct tm parts = {0};
    gmtime_r(&(time_t){(time_t)(id / MS_PER_S)}, &parts);
    strftime(start, sizeof(start), NAME_FORMAT, &parts);
    return xasprintf("%s%03uZ.rbpf", start, (unsigned)(id % MS_PER_S));
}

/* Zero for a name that the agent would not have given. */
static uint64_t id_of(const char *name)
{
    struct tm parts = {0};
    const char *rest = strptime(name, NAME_FORMAT, &parts);
    uint64_t id = rest ? (uint64_t)timegm(&parts) * MS_PER_S + strtoul(rest, NULL, 10) : 0;
    AUTO_FREE char *given = name_of(id);
    return text_equal(name, given) ? id : 0;
}

char *archive_path(const char *folder, uint64_t id)
{
    AUTO_FREE char *name = name_of(id);
    return xasprintf("%s/%s", folder, name);
}

static int is_interval(const struct dirent *entry)
{
    return id_of(entry->d_name) != 0;
}

bool archive_list(const char *folder, interval_list *intervals, struct error *err)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_interval, alphasort);
    if (count < 0)
        return fail_errno(err, "cannot read %s", folder);
    for (int i = 0; i < count; i++) {
        vec_push(intervals, (struct interval){.id = id_of(entries[i]->d_name)});
        free(entries[i]);
    }
    free(entries);
    return true;
}

/* Even an interval without samples takes a block of the disk. */
static void measure(struct archive *archive, struct interval *interval)
{
    struct stat status = {0};
    AUTO_FREE char *name = name_of(interval->id);
    fstatat(archive->lock, name, &status, AT_SYMLINK_NOFOLLOW);
    archive->bytes -= interval->bytes;
    interval->bytes = ((uint64_t)status.st_size + BLOCK_SIZE - 1) / BLOCK_SIZE * BLOCK_SIZE;
    archive->bytes += interval->bytes;
}

void archive_prune(struct archive *archive)
{
    interval_list *intervals = &archive->intervals;
    size_t gone = 0;
    size_t spared = archive->current.bytes ? 0 : 1;
    for (; archive->bytes > archive->limit && gone + spared < intervals->count; gone++) {
        AUTO_FREE char *name = name_of(intervals->items[gone].id);
        if (unlinkat(archive->lock, name, 0) != 0 && errno != ENOENT)
            message("cannot delete %s/%s: %s", archive->folder, name, strerror(errno));
        archive->bytes -= intervals->items[gone].bytes;
    }
    if (!gone)
        return;
    intervals->count -= gone;
    memmove(intervals->items, intervals->items + gone, intervals->count * sizeof(struct interval));
}

static void warn_of_future(const struct archive *archive)
{
    const interval_list *intervals = &archive->intervals;
    uint64_t last = intervals->count ? intervals->items[intervals->count - 1].id : 0;
    if (last <= clock_ns(CLOCK_REALTIME) / NS_PER_MS)
        return;
    AUTO_FREE char *path = archive_path(archive->folder, last);
    message("%s is dated in the future: the clock is wrong, or was. Such an interval is not pushed "
            "before its time",
            path);
}

bool archive_open(struct archive *archive, const char *folder, uint64_t limit, struct error *err)
{
    int lock = output_open_folder(folder, 0700, err);
    if (lock < 0)
        return fail_within(err, "--dir");
    *archive = (struct archive){.folder = folder, .limit = limit, .lock = lock};
    if (flock(lock, LOCK_EX | LOCK_NB) != 0) {
        if (errno == EWOULDBLOCK)
            return fail(err, "another agent is writing to %s. Stop it, or choose another --dir",
                        folder);
        message("cannot lock %s: %s. Make sure that no other agent uses it", folder,
                strerror(errno));
    }
    if (!archive_list(folder, &archive->intervals, err))
        return false;
    vec_for_each (interval, &archive->intervals)
        measure(archive, interval);
    warn_of_future(archive);
    return true;
}

void archive_close(struct archive *archive)
{
    if (!archive->folder)
        return;
    archive_end_interval(archive);
    close(archive->lock);
    vec_deinit(&archive->intervals);
    *archive = (struct archive){0};
}

static uint64_t free_id(const struct archive *archive, uint64_t start_unix_ns)
{
    for (uint64_t id = start_unix_ns / NS_PER_MS ?: 1;; id++) {
        AUTO_FREE char *name = name_of(id);
        if (id != archive->current.id &&
            fstatat(archive->lock, name, &(struct stat){0}, AT_SYMLINK_NOFOLLOW) != 0)
            return id;
    }
}

static bool begin_interval(struct archive *archive, uint64_t start_unix_ns, struct error *err)
{
    uint64_t id = free_id(archive, start_unix_ns);
    AUTO_FREE char *path = archive_path(archive->folder, id);
    if (!output_open(&archive->output, path, err))
        return false;
    archive->writer = store_writer_create(fileno(archive->output.file));
    archive->current.id = id;
    return true;
}

/* Writing to a deleted file succeeds, and keeps nothing. */
static bool check_not_deleted(const struct output *output, struct error *err)
{
    struct stat status;
    if (fstat(fileno(output->file), &status) != 0)
        return fail_errno(err, "cannot write %s", output->path);
    return status.st_nlink || fail(err, "%s was deleted while it was being written", output->path);
}

bool archive_append(struct archive *archive, struct profile *profile, struct error *err)
{
    if (!archive->writer && !begin_interval(archive, profile->start_unix_ns, err))
        return false;
    if (!store_flush(archive->writer, profile, err))
        return fail_within(err, "%s", archive->folder);
    if (!output_publish(&archive->output, false, err) || !check_not_deleted(&archive->output, err))
        return false;
    archive->written_ns = profile->duration_ns;
    archive->written_samples = profile->counters.samples + profile->counters.lost;
    measure(archive, &archive->current);
    archive_prune(archive);
    return true;
}

uint64_t archive_unwritten_samples(const struct archive *archive, const struct profile *profile)
{
    return profile->counters.samples + profile->counters.lost - archive->written_samples;
}

bool archive_end_interval(struct archive *archive)
{
    struct error err;
    store_writer_destroy(STEAL(archive->writer));
    bool is_published = archive->current.id && !archive->output.name;
    if (is_published) {
        vec_push(&archive->intervals, archive->current);
        if (!output_finish(&archive->output, &err))
            message("%s. The end of that interval may be missing", err.message);
    }
    output_deinit(&archive->output);
    archive->current = (struct interval){0};
    archive->written_ns = archive->written_samples = 0;
    return is_published;
}

bool archive_adopt(struct archive *archive, struct output *file, uint64_t start_unix_ns,
                   uint64_t *id, struct error *err)
{
    struct interval interval = {.id = free_id(archive, start_unix_ns)};
    AUTO_FREE char *name = name_of(interval.id);
    if (!output_publish_as(file, name, err))
        return false;
    measure(archive, &interval);
    vec_push(&archive->intervals, interval);
    *id = interval.id;
    return true;
}
