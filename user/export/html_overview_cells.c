#include "export/html_overview_cells.h"

#include "base/line.h"
#include "export/text_cells.h"

void overview_table_with_shares(struct overview *overview, const char *columns,
                                const char *headings)
{
    struct share_cells cells = share_cells_of(overview->view, (uint64_t[SHARE_COUNT]){0});
    struct line letters, titles;
    fputs(columns, line_begin(&letters));
    fputs(headings, line_begin(&titles));
    for (size_t i = 0; i < cells.count; i++) {
        putc('p', letters.out);
        fprintf(titles.out, "|%s", cells.items[i].title);
    }
    AUTO_FREE char *all_columns = line_end(&letters);
    AUTO_FREE char *all_headings = line_end(&titles);
    sheet_table(&overview->sheet, all_columns, all_headings);
}

void overview_shares(struct overview *overview, const uint64_t *shares)
{
    struct share_cells cells = share_cells_of(overview->view, shares);
    for (size_t i = 0; i < cells.count; i++)
        sheet_cell(&overview->sheet, "%s", cells.items[i].percent.text);
}

void overview_amount(struct overview *overview, uint64_t value)
{
    sheet_cell(&overview->sheet, "%s", view_format(overview->view, value).text);
    sheet_cell(&overview->sheet, "%.1f%%", view_percent(overview->view, value));
}

void overview_count(struct overview *overview, uint64_t count)
{
    sheet_cell(&overview->sheet, "%s", count ? format_count(count).text : "");
}

void overview_link_line(struct overview *overview, enum line_key key, const struct site *line)
{
    AUTO_FREE char *text = spell_line(line);
    sheet_link(&overview->sheet, line_key_name(key), text);
}

void overview_end_table(struct overview *overview, size_t count, const char *flags)
{
    sheet_end_table(&overview->sheet);
    if (count <= overview->limit)
        return;
    AUTO_FREE char *rest = xasprintf("And %s more: 'rbpf report %s --limit 0' lists all.",
                                     format_count(count - overview->limit).text, flags);
    sheet_say(&overview->sheet, false, rest);
}
