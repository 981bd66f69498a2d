/* What the user of `rbpf top` wants to see, and the lines of printable text that answer it. */
#pragma once

#include "analysis/tally.h"
#include "process/gauges.h"

#define PAGE_MAX_ROWS 500 /* of methods, lines or groups */

enum page_kind {
    PAGE_METHODS, /* or the application's lines */
    PAGE_CALLERS,
    PAGE_PROCESSES,
    PAGE_THREADS,
    PAGE_WORK, /* endpoints, jobs or the like */
};

/* Each choice is the key of a row, or zero for none. */
struct page_settings {
    enum page_kind kind;
    enum tally_order order;
    bool native; /* native functions get rows, rather than count towards their Ruby method */
    bool mine;
    bool with_idle;
    enum work_key by; /* what PAGE_WORK lists */
    uint64_t process;
    uint64_t thread;
    uint64_t work;
    enum work_key work_key; /* of that choice */
    uint64_t method;        /* whose callers are shown */
};

/* The latest stretch of a recording. */
struct window {
    const struct profile *profile; /* has the samples of that stretch alone */
    const reading_list *readings;
    uint64_t span_ns;
    uint64_t lost; /* in the whole run */
};

struct page_row {
    uint64_t key; /* the same for the same method, process, thread or group in any profile */
    char *text;
};

struct page {
    char *summary; /* the first line in a pipe, which has none of the next three */
    char *status;
    char *memory; /* how it has moved, and the GC runs; it may be empty */
    char *subject;
    char *heading;
    VEC(struct page_row) rows;
    unsigned work_keys; /* a bit for each `enum work_key` that some sample has */
};
