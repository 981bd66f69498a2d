/* The part of the page that grows with the samples. web/src/data.js reads it. */
#pragma once

#include <stdio.h>

#include "analysis/paths.h"
#include "analysis/timeline.h"

/* For each row, in this order: the filters by which a line of the overview leads to its stacks. */
enum line_key {
    LINE_OWN,     /* the application's innermost line */
    LINE_CALLING, /* what that called */
    LINE_AT,      /* the application's innermost line, or else anyone's */
    LINE_KEY_COUNT,
};

static inline const char *line_key_name(enum line_key key)
{
    return key == LINE_OWN ? "line" : key == LINE_CALLING ? "calling" : "at";
}

/* The tables that the numbers refer to. The view must outlive it. */
struct html_tables {
    const struct view *view;
    struct paths paths;
    struct timeline timeline;
    struct buckets methods;
    struct strings line_texts;
    uint32_t (*lines_of_row)[LINE_KEY_COUNT]; /* ids of `line_texts` */
};

void html_tables_init(struct html_tables *tables, const struct view *view);
void html_tables_deinit(struct html_tables *tables);

/* As varints, gzipped, in base64. */
void html_write_numbers(const struct html_tables *tables, FILE *out);

/* Whether the page has that metric beside the view's own, as one sum for each row. */
static inline bool html_has_sums(const struct view *view, uint32_t metric)
{
    return metric != view->selection->metric && view->selection->beside >> metric & 1;
}
