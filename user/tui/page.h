/* What `rbpf top` shows, as lines of printable text, for a terminal or for a pipe. */
#pragma once

#include <stdio.h>

#include "analysis/tally.h"

#define PAGE_MAX_ROWS 500 /* of methods */

enum page_kind {
    PAGE_METHODS,
    PAGE_CALLERS,
    PAGE_PROCESSES,
    PAGE_THREADS,
};

/* What the user wants to see. Each key is that of a row, or zero for no choice. */
struct page_settings {
    enum page_kind kind;
    enum tally_order order;
    bool native; /* native functions get rows, rather than count towards their Ruby method */
    uint64_t process;
    uint64_t thread;
    uint64_t method; /* whose callers are shown */
};

struct page_row {
    uint64_t key; /* the same for the same method, process or thread in any profile */
    uint64_t value;
    char *text;
};

struct page {
    char *summary;
    char *subject;
    char *heading;
    VEC(struct page_row) rows;
};

/* Of all the samples in `profile`, which were taken over the last `span_ns`. `lost` is of the whole
 * run. */
void page_init(struct page *page, const struct profile *profile, uint64_t span_ns, uint64_t lost,
               const struct page_settings *settings);
void page_deinit(struct page *page);

void page_print(const struct page *page, size_t limit, FILE *out);
