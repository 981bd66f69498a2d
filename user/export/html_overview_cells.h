/* The overview while it is written, and the cells that several of its tables have. */
#pragma once

#include "analysis/own_lines.h"
#include "analysis/runs.h"
#include "export/html_numbers.h"
#include "export/sheet.h"

struct overview {
    struct sheet sheet;
    const struct view
        *view; /* as the text report has it: of the whole profile, without idle time */
    struct own_lines lines;
    struct runs runs;
    size_t limit; /* rows of a table */
};

/* Begins a table that also has a column for each share of the view's time. */
void overview_table_with_shares(struct overview *overview, const char *columns,
                                const char *headings);
void overview_shares(struct overview *overview, const uint64_t *shares);

/* Two cells: the amount, and its share of the view. */
void overview_amount(struct overview *overview, uint64_t value);

/* It is blank for zero. */
void overview_count(struct overview *overview, uint64_t count);

void overview_link_line(struct overview *overview, enum line_key key, const struct site *line);

/* Ends a table of `count` rows, and names the flags of `rbpf report` that list those left out. */
void overview_end_table(struct overview *overview, size_t count, const char *flags);
