#include "export/sheet.h"

#include <stdarg.h>
#include <string.h>

#include "base/text.h"

#define MAX_CELL_BYTES 1000

/* A longer cell of plain text pushes the rest of its own row along, and no other. */
#define MAX_COLUMN_WIDTH 60

static void begin_block(struct sheet *sheet)
{
    if (sheet->has_begun)
        putc('\n', sheet->out);
    sheet->has_begun = true;
}

void sheet_say(struct sheet *sheet, bool strong, const char *text)
{
    const char *mark = strong && sheet->markdown ? "**" : "";
    begin_block(sheet);
    fprintf(sheet->out, "%s%s%s\n", mark, text, mark);
}

/* In a code span nothing is markup, a link or a mention. Its fence outruns any backticks inside. */
char *sheet_quote(const struct sheet *sheet, const char *text)
{
    AUTO_FREE char *printable = text_printable(text);
    if (!sheet->markdown || !*printable)
        return STEAL(printable);
    size_t longest = 0;
    for (const char *next = printable; (next = strchr(next, '`')); next += strspn(next, "`"))
        longest = strspn(next, "`") > longest ? strspn(next, "`") : longest;
    AUTO_FREE char *fence = memset(xcalloc(longest + 2, 1), '`', longest + 1);
    const char *gap = longest ? " " : "";
    return xasprintf("%s%s%s%s%s", fence, gap, printable, gap, fence);
}

void sheet_table(struct sheet *sheet, const char *columns, const char *headings)
{
    sheet->columns = columns;
    AUTO_FREE char *copy = xstrdup(headings);
    for (char *rest = copy; rest;)
        vec_push(&sheet->cells, xstrdup(strsep(&rest, "|")));
}

void sheet_cell(struct sheet *sheet, const char *format, ...)
{
    char text[MAX_CELL_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    bool quoted = sheet->columns[sheet->cells.count % strlen(sheet->columns)] == 'q';
    vec_push(&sheet->cells, quoted ? sheet_quote(sheet, text) : xstrdup(text));
}

static void put_markdown_table(const struct sheet *sheet, size_t columns)
{
    for (size_t i = 0; i < sheet->cells.count; i++) {
        fputs("| ", sheet->out);
        for (const char *next = sheet->cells.items[i]; *next; next++)
            fprintf(sheet->out, "%s%c", *next == '|' ? "\\" : "", *next);
        fputs((i + 1) % columns ? " " : " |\n", sheet->out);
        if (i + 1 != columns)
            continue;
        for (const char *column = sheet->columns; *column; column++)
            fputs(*column == 'r' ? "|--:" : "|---", sheet->out);
        fputs("|\n", sheet->out);
    }
}

static void put_text_row(const struct sheet *sheet, char *const *cells, const size_t *widths)
{
    size_t owed = 0; /* blanks, which are written only if something follows them */
    for (size_t column = 0; sheet->columns[column]; column++) {
        size_t width = text_width(cells[column]);
        size_t spare = widths[column] > width ? widths[column] - width : 0;
        bool to_right = sheet->columns[column] == 'r';
        owed += to_right ? spare : 0;
        if (width) {
            fprintf(sheet->out, "%*s%s", (int)owed, "", cells[column]);
            owed = 0;
        }
        owed += 2 + (to_right ? 0 : spare);
    }
    putc('\n', sheet->out);
}

static void put_text_table(const struct sheet *sheet, size_t columns)
{
    AUTO_FREE size_t *widths = xcalloc(columns, sizeof(*widths));
    for (size_t i = 0; i < sheet->cells.count; i++) {
        size_t width = text_width(sheet->cells.items[i]);
        if (width > widths[i % columns] && width <= MAX_COLUMN_WIDTH)
            widths[i % columns] = width;
    }
    for (size_t i = 0; i < sheet->cells.count; i += columns)
        put_text_row(sheet, sheet->cells.items + i, widths);
}

void sheet_end_table(struct sheet *sheet)
{
    size_t columns = strlen(sheet->columns);
    if (columns && sheet->cells.count > columns) {
        begin_block(sheet);
        (sheet->markdown ? put_markdown_table : put_text_table)(sheet, columns);
    }
    vec_for_each (cell, &sheet->cells)
        free(*cell);
    vec_deinit(&sheet->cells);
}
