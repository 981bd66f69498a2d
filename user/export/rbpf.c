/* rbpf's own format: several files made into one, or the selected part of a profile. */
#include "export/report.h"
#include "store/writer.h"

bool export_rbpf(const struct report *report, FILE *out, struct error *err)
{
    const struct view *view = report->view;
    struct profile part = *view->profile; /* borrows all but the samples */
    part.samples = (__typeof__(part.samples)){0};
    for (size_t i = 0; i < view->profile->samples.count; i++) {
        struct sample sample = view->profile->samples.items[i];
        if (view_find_row(view, &sample))
            profile_add_sample(&part, &sample);
    }
    if (view->total.count != view->unfiltered.count)
        part.counters = (struct counters){.taken = view->total.count, .samples = view->total.count};
    bool ok = store_write(fileno(out), &part, err);
    vec_deinit(&part.samples);
    return ok;
}
