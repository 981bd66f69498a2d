/* rbpf's own format: several files made into one, or the selected part of a profile. */
#include <string.h>

#include "export/report.h"
#include "store/writer.h"

/* A lost sample has no stack or process to be chosen by, so a part keeps the losses of the whole.
 */
static bool write_part(const struct view *view, int fd, struct error *err)
{
    struct profile part = *view->profile; /* borrows all but the list of notes */
    part.counters.samples = view->total.count;
    part.counters.taken = view->total.count + part.counters.lost;
    AUTO_FREE char *note = xasprintf(
        "this is a part, %s of %s samples. Those lost, truncated or unresolved are counted for "
        "the whole recording",
        format_count(view->total.count).text, format_count(view->unfiltered.count).text);
    memset(&part.notes, 0, sizeof(part.notes));
    vec_push(&part.notes, note);
    vec_for_each (other, &view->profile->notes)
        vec_push(&part.notes, *other);
    bool ok = store_write(fd, &part, err);
    vec_deinit(&part.notes);
    return ok;
}

bool export_rbpf(const struct report *report, FILE *out, struct error *err)
{
    const struct view *view = report->view;
    if (view->total.count != view->unfiltered.count)
        return write_part(view, fileno(out), err);
    return store_write(fileno(out), view->profile, err);
}
