#include "export/sheet.h"

#include <stdarg.h>
#include <string.h>

#include "base/line.h"
#include "base/text.h"

#define MAX_CELL_BYTES 1000

/* A longer cell of plain text pushes the rest of its own row along, and no other. */
#define MAX_COLUMN_WIDTH 60

static void begin_block(struct sheet *sheet)
{
    if (sheet->page)
        json_break(sheet->page);
    else if (sheet->has_begun)
        putc('\n', sheet->out);
    sheet->has_begun = true;
}

static void put_page_text(struct sheet *sheet, const char *kind, const char *text)
{
    json_open(sheet->page, NULL, '{');
    json_text(sheet->page, kind, text);
    json_close(sheet->page, '}');
}

void sheet_heading(struct sheet *sheet, const char *text)
{
    if (!sheet->page)
        return;
    begin_block(sheet);
    put_page_text(sheet, "heading", text);
}

void sheet_say(struct sheet *sheet, bool strong, const char *text)
{
    const char *mark = strong && sheet->markdown ? "**" : "";
    begin_block(sheet);
    if (sheet->page)
        put_page_text(sheet, strong ? "strong" : "text", text);
    else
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
    sheet->columns = xstrdup(columns);
    AUTO_FREE char *copy = xstrdup(headings);
    for (char *rest = copy; rest;)
        vec_push(&sheet->cells, xstrdup(strsep(&rest, "|")));
}

void sheet_cell(struct sheet *sheet, const char *format, ...)
{
    struct line line;
    va_list args;
    va_start(args, format);
    vfprintf(line_begin(&line), format, args);
    va_end(args);
    AUTO_FREE char *text = lines_end(&line);
    if (!sheet->page && line.size >= MAX_CELL_BYTES)
        text[MAX_CELL_BYTES - 1] = '\0';
    bool quoted = sheet->columns[sheet->cells.count % strlen(sheet->columns)] == 'q';
    vec_push(&sheet->cells, quoted ? sheet_quote(sheet, text) : xstrdup(text));
}

void sheet_end_row(struct sheet *sheet)
{
    while (sheet->cells.count % strlen(sheet->columns))
        vec_push(&sheet->cells, xstrdup(""));
}

void sheet_link(struct sheet *sheet, const char *key, const char *value)
{
    size_t row = (sheet->cells.count - 1) / strlen(sheet->columns);
    vec_push(&sheet->links, (struct sheet_link){row, key, xstrdup(value)});
}

void sheet_indent(struct sheet *sheet)
{
    sheet_link(sheet, NULL, "");
}

static void put_page_cells(const struct sheet *sheet, const char *key, size_t row, size_t columns)
{
    json_open(sheet->page, key, '[');
    for (size_t column = 0; column < columns; column++)
        json_text(sheet->page, NULL, sheet->cells.items[row * columns + column]);
    json_close(sheet->page, ']');
}

static void put_page_table(const struct sheet *sheet, size_t columns)
{
    struct json *json = sheet->page;
    json_open(json, NULL, '{');
    json_text(json, "columns", sheet->columns);
    put_page_cells(sheet, "headings", 0, columns);
    json_open(json, "rows", '[');
    for (size_t row = 1, next = 0; row < sheet->cells.count / columns; row++) {
        bool is_part = false;
        json_open(json, NULL, '{');
        put_page_cells(sheet, "cells", row, columns);
        json_open(json, "link", '{');
        for (; next < sheet->links.count && sheet->links.items[next].row == row; next++) {
            const struct sheet_link *link = &sheet->links.items[next];
            is_part |= !link->key;
            if (link->key)
                json_text(json, link->key, link->value);
        }
        json_close(json, '}');
        json_truth(json, "isPart", is_part);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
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
        if (sheet->page)
            put_page_table(sheet, columns);
        else
            (sheet->markdown ? put_markdown_table : put_text_table)(sheet, columns);
    }
    vec_for_each (cell, &sheet->cells)
        free(*cell);
    vec_deinit(&sheet->cells);
    vec_for_each (link, &sheet->links)
        free(link->value);
    vec_deinit(&sheet->links);
    free(STEAL(sheet->columns));
}
