/* Writes the same headings, sentences and tables as plain text or as Markdown. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/vec.h"

struct sheet {
    FILE *out;
    bool markdown;
    bool has_begun;
    const char *columns; /* of the table being filled */
    VEC(char *) cells;
};

/* A paragraph of our own words; `strong` for one that should stand out. */
void sheet_say(struct sheet *sheet, bool strong, const char *text);

/* Any text, made safe to put among our own words. The caller frees it. */
char *sheet_quote(const struct sheet *sheet, const char *text);

/*
 * Begins a table, with a letter for each column: l or r to align our own words, and q for text that
 * needs quoting. `headings` are divided by |.
 */
void sheet_table(struct sheet *sheet, const char *columns, const char *headings);
__attribute__((format(printf, 2, 3))) void sheet_cell(struct sheet *sheet, const char *format, ...);

/* Writes the table, unless it has no rows. */
void sheet_end_table(struct sheet *sheet);
