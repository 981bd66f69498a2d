#include "agent/backlog.h"

#include <errno.h>

#include "agent/series.h"
#include "base/text.h"
#include "import/load.h"
#include "proc/proc.h"

bool backlog_init(struct backlog *backlog, const char *folder,
                  const struct destination *destination, struct error *err)
{
    *backlog = (struct backlog){.folder = folder, .destination = destination};
    backlog->http = http_create(destination, err);
    return backlog->http && cursor_open(&backlog->cursor, folder, err) &&
           archive_list(folder, &backlog->known, err);
}

void backlog_deinit(struct backlog *backlog)
{
    if (backlog->http)
        http_destroy(backlog->http);
    cursor_deinit(&backlog->cursor);
    vec_deinit(&backlog->known);
}

void backlog_set_last(struct backlog *backlog, uint64_t last)
{
    backlog->last = last;
    if (last + 1 < backlog->cursor.interval) /* the clock has been set back */
        cursor_rewind(&backlog->cursor, last + 1, &backlog->known);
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
    if (attempt->parts++ < backlog->cursor.parts)
        return true;
    AUTO_FREE char *request = destination_request(backlog->destination, labels, pprof);
    enum post_outcome outcome = http_post(backlog->http, request, &backlog->pause_s, attempt->err);
    if (outcome == POST_FAILED)
        return false;
    if (outcome == POST_REJECTED)
        message("the store rejects service %s of %s, which stays on disk only: %s",
                series_label_value(labels, "service_name"), attempt->path, attempt->err->message);
    cursor_move(&backlog->cursor, backlog->cursor.interval, attempt->parts);
    return true;
}

static void warn_of_deletion(void)
{
    message("some intervals were deleted before they could be pushed. Raise --keep");
}

static bool push_interval(struct backlog *backlog, uint64_t id, struct error *err)
{
    if (id != backlog->cursor.interval)
        cursor_move(&backlog->cursor, id, 0);
    AUTO_FREE char *path = archive_path(backlog->folder, id);
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    if (import_file(&profile, path, err)) {
        if (!series_cut(&profile, backlog->destination, push_part,
                        &(struct attempt){backlog, path, .err = err}))
            return false;
    } else if (is_resource_error(err->code)) {
        return false;
    } else if (err->code == ENOENT) {
        warn_of_deletion();
    } else {
        message("%s. It is not pushed", err->message);
    }
    cursor_move(&backlog->cursor, id + 1, 0);
    return true;
}

/* Whether an interval that was known and not pushed is not among `present`. Both are in order. */
static bool lacks_unpushed(const struct backlog *backlog, const interval_list *present)
{
    size_t i = 0;
    vec_for_each (known, &backlog->known) {
        while (i < present->count && present->items[i].id < known->id)
            i++;
        if ((i == present->count || present->items[i].id != known->id) &&
            !cursor_is_pushed(&backlog->cursor, known->id))
            return true;
    }
    return false;
}

static bool read_folder(struct backlog *backlog, struct error *err)
{
    interval_list present = {0};
    if (!archive_list(backlog->folder, &present, err))
        return false;
    if (lacks_unpushed(backlog, &present))
        warn_of_deletion();
    vec_deinit(&backlog->known);
    backlog->known = present;
    return true;
}

bool backlog_push(struct backlog *backlog, struct error *err)
{
    if (!read_folder(backlog, err))
        return false;
    vec_for_each (interval, &backlog->known)
        if (interval->id <= backlog->last && !cursor_is_pushed(&backlog->cursor, interval->id) &&
            !push_interval(backlog, interval->id, err))
            return false;
    return true;
}
