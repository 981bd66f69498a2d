#include "agent/pending.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/nanoseconds.h"
#include "base/text.h"
#include "import/load.h"
#include "proc/proc.h"

void pending_deinit(struct pending *pending)
{
    vec_deinit(&pending->known);
    map_deinit(&pending->unreadable);
}

/* The index of the first one from `id` on. */
static size_t search(const interval_list *intervals, uint64_t id)
{
    size_t low = 0;
    for (size_t high = intervals->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (intervals->items[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool holds(const interval_list *intervals, uint64_t id)
{
    size_t at = search(intervals, id);
    return at < intervals->count && intervals->items[at].id == id;
}

bool pending_refresh(struct pending *pending, struct error *err)
{
    interval_list present = {0};
    if (!archive_list(pending->folder, &present, err))
        return false;
    uint64_t oldest = cursor_oldest(pending->cursor), deleted = 0;
    vec_for_each (known, &pending->known) {
        if (holds(&present, known->id))
            continue;
        bool was_counted = map_remove(&pending->unreadable, known->id);
        deleted +=
            !was_counted && known->id >= oldest && !cursor_is_ahead(pending->cursor, known->id);
    }
    vec_deinit(&pending->known);
    pending->known = present;
    pending->status->intervals_deleted += deleted;
    if (deleted)
        message("intervals were deleted before they could be pushed in full, %" PRIu64
                " so far. Raise --keep",
                pending->status->intervals_deleted);
    return true;
}

void pending_add(struct pending *pending, uint64_t id)
{
    interval_list *known = &pending->known;
    if (holds(known, id))
        return;
    size_t at = search(known, id);
    vec_reserve(known, known->count + 1);
    memmove(known->items + at + 1, known->items + at,
            (known->count++ - at) * sizeof(*known->items));
    known->items[at] = (struct interval){.id = id};
}

uint64_t pending_next(const struct pending *pending, uint64_t since)
{
    const interval_list *known = &pending->known;
    for (size_t i = search(known, since); i < known->count && known->items[i].id <= pending->last;
         i++)
        if (!cursor_is_ahead(pending->cursor, known->items[i].id))
            return known->items[i].id;
    return 0;
}

void pending_count(const struct pending *pending)
{
    uint64_t first = pending_next(pending, cursor_oldest(pending->cursor)), count = 0;
    for (size_t i = search(&pending->known, first); first && i < pending->known.count; i++) {
        uint64_t id = pending->known.items[i].id;
        count += id <= pending->last && !cursor_is_ahead(pending->cursor, id);
    }
    pending->status->intervals_waiting = count;
    pending->status->oldest_waiting_unix_ns = first * NS_PER_MS;
}

/* Each service that lags comes upon the same file. */
static void count_unreadable(struct pending *pending, uint64_t id, const char *what,
                             const char *consequence)
{
    if (map_get_number(&pending->unreadable, id))
        return;
    map_put_number(&pending->unreadable, id, 1);
    pending->status->intervals_unreadable++;
    message("%s%s", what, consequence);
}

enum load_outcome pending_load(struct pending *pending, uint64_t id, struct profile *profile,
                               struct error *err)
{
    AUTO_FREE char *path = archive_path(pending->folder, id);
    if (import_file(profile, path, err)) {
        if (*profile_reason(profile, "file_damaged"))
            count_unreadable(pending, id, path,
                             " is cut off or damaged. Only what comes before that is pushed");
        return LOAD_DONE;
    }
    struct error cause = *err;
    if (is_resource_error(cause.code) || (cause.code == ENOENT && !pending_refresh(pending, err)))
        return LOAD_LATER;
    if (holds(&pending->known, id))
        count_unreadable(pending, id, cause.message, ". It is not pushed");
    return LOAD_NEVER;
}
