/* What no sample tells of the live Rubies, for `rbpf top`: their memory, and their GVLs' queues. */
#pragma once

#include "process/table.h"

/* All zeroes is a new one. */
struct gauges {
    struct map by_serial;
    size_t turn; /* where the next look begins, if there are too many processes for one */
};

void gauges_deinit(struct gauges *gauges);

/*
 * Counts the threads that are queued for a GVL now, and takes them to have waited since the last
 * look. The sum is a fair estimate if the looks come often, and at times of the caller's choosing.
 */
void gauges_look_at_gvls(struct gauges *gauges, const struct process_table *table);

struct reading {
    struct process process;  /* a copy */
    uint64_t resident_bytes; /* zero once it has ended */
    uint64_t gvl_wait_ns;    /* within the window, as the looks have it */
    bool lacks_gvl;          /* its threads cannot be read */
};

typedef VEC(struct reading) reading_list;

/* One for each Ruby that lives, or that waited for its GVL in the last `window_ns`. */
reading_list gauges_read(struct gauges *gauges, const struct process_table *table,
                         uint64_t window_ns);
void reading_list_deinit(reading_list *readings);
