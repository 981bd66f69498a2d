/* Writes the same headings, sentences and tables as plain text, as Markdown or for the page. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/vec.h"
#include "export/json_writer.h"

struct sheet_link {
    size_t row;
    const char *key; /* NULL marks a row that is a part of the one above */
    char *value;
};

struct sheet {
    FILE *out;
    bool markdown;
    struct json *page; /* in place of `out`: an open list, for web/src/sheet.js */
    bool has_begun;

    /* Of the table being filled. */
    char *columns;
    VEC(char *) cells;
    VEC(struct sheet_link) links;
};

/* Only the page shows it. */
void sheet_heading(struct sheet *sheet, const char *text);

/* A paragraph of our own words; `strong` for one that should stand out. */
void sheet_say(struct sheet *sheet, bool strong, const char *text);

/* Any text, made safe to put among our own words. The caller frees it. */
char *sheet_quote(const struct sheet *sheet, const char *text);

/*
 * Begins a table, with a letter for each column: l or r to align our own words, p for a percentage
 * that the page draws as a bar, and q for text that needs quoting. `headings` are divided by |.
 */
void sheet_table(struct sheet *sheet, const char *columns, const char *headings);
__attribute__((format(printf, 2, 3))) void sheet_cell(struct sheet *sheet, const char *format, ...);

/* Leaves the rest of the row blank. */
void sheet_end_row(struct sheet *sheet);

/*
 * For the page, each after a cell of its row. The first adds to where a click on the row leads: a
 * filter, or a "method" and its "place". `key` must last.
 */
void sheet_link(struct sheet *sheet, const char *key, const char *value);
void sheet_indent(struct sheet *sheet);

/* Writes the table, unless it has no rows. */
void sheet_end_table(struct sheet *sheet);
