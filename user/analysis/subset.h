/*
 * What a view selects, copied into a profile of its own. Exporters write whole tables, so a report
 * of one process would otherwise name the methods, labels and threads of all.
 */
#pragma once

#include "analysis/view.h"

struct subset {
    struct profile profile; /* its counters are those of the whole recording */
    struct view view; /* of `profile`; it has the rows of the whole's view, and tells its filters */
};

/* Whether a view with this selection leaves out any samples, or the native frames. */
bool subset_is_needed(const struct selection *selection);

/*
 * It has the waits that pass the filters, unless it is for people: a wait can name another thread's
 * work, and the page would carry that unseen. With `every_metric` it also has the samples of other
 * metrics, and the earlier readings of levels, that pass. `whole` must outlive it, and it must not
 * be moved. All zeroes can be given to subset_deinit().
 */
void subset_init(struct subset *subset, const struct view *whole, bool every_metric);
void subset_deinit(struct subset *subset);
