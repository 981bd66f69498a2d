#include "agent/backlog.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "agent/archive.h"
#include "agent/series.h"
#include "base/text.h"
#include "import/load.h"

#define BOOKMARK_NAME ".pushed"

/* It is always as long, and written in place, so that a full disk does not stop it. */
static bool save_bookmark(const struct backlog *backlog)
{
    AUTO_FREE char *line =
        xasprintf("%020" PRIu64 " %020" PRIu64 "\n", backlog->interval, backlog->parts);
    return pwrite(backlog->bookmark, line, strlen(line), 0) > 0;
}

static bool open_bookmark(struct backlog *backlog, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/" BOOKMARK_NAME, backlog->folder);
    backlog->bookmark = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    struct stat status;
    if (backlog->bookmark < 0 || fstat(backlog->bookmark, &status) != 0)
        return fail_errno(err, "cannot open %s", path);
    if (!S_ISREG(status.st_mode) || status.st_nlink != 1)
        return fail(err, "%s is not the agent's own file. Remove it", path);
    char line[64] = {0}, *rest = line;
    if (read(backlog->bookmark, line, sizeof(line) - 1) > 0) {
        backlog->interval = strtoull(rest, &rest, 10);
        backlog->parts = strtoull(rest, NULL, 10);
    }
    if (!save_bookmark(backlog))
        message("cannot write %s yet: %s", path, strerror(errno));
    return true;
}

bool backlog_init(struct backlog *backlog, const char *folder,
                  const struct destination *destination, struct error *err)
{
    *backlog = (struct backlog){.folder = folder, .destination = destination, .bookmark = -1};
    backlog->http = http_create(destination, err);
    return backlog->http && open_bookmark(backlog, err);
}

void backlog_deinit(struct backlog *backlog)
{
    if (backlog->http)
        http_destroy(backlog->http);
    cleanup_close(&backlog->bookmark);
}

struct attempt {
    struct backlog *backlog;
    const char *path;
    uint64_t parts;
    struct error *err;
};

static bool push_part(void *context, const series_labels *labels, const byte_buffer *pprof)
{
    struct attempt *attempt = context;
    struct backlog *backlog = attempt->backlog;
    if (attempt->parts++ < backlog->parts)
        return true;
    AUTO_FREE char *request = destination_request(backlog->destination, labels, pprof);
    enum post_outcome outcome = http_post(backlog->http, request, &backlog->pause_s, attempt->err);
    if (outcome == POST_FAILED)
        return false;
    if (outcome == POST_REJECTED)
        message("the store rejects service %s of %s, which stays on disk only: %s",
                series_label_value(labels, "service_name"), attempt->path, attempt->err->message);
    backlog->parts++;
    save_bookmark(backlog);
    return true;
}

static bool push_interval(struct backlog *backlog, uint64_t id, struct error *err)
{
    if (id != backlog->interval) {
        if (backlog->stuck)
            message("some intervals were deleted before they could be pushed. Raise --keep");
        backlog->interval = id;
        backlog->parts = 0;
    }
    AUTO_FREE char *path = archive_path(backlog->folder, id);
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    backlog->stuck = false;
    if (!store_load(&profile, path, err))
        message("%s. It is not pushed", err->message);
    else
        backlog->stuck = !series_cut(&profile, backlog->destination, push_part,
                                     &(struct attempt){backlog, path, .err = err});
    if (backlog->stuck)
        return false;
    backlog->interval++;
    backlog->parts = 0;
    save_bookmark(backlog);
    return true;
}

bool backlog_push(struct backlog *backlog, uint64_t last, struct error *err)
{
    interval_list intervals = {0};
    bool fine = archive_list(backlog->folder, &intervals, err);
    vec_for_each (interval, &intervals)
        if (fine && interval->id >= backlog->interval && interval->id <= last)
            fine = push_interval(backlog, interval->id, err);
    vec_deinit(&intervals);
    return fine;
}
