#include "export/text_mine.h"

#include "analysis/charges.h"
#include "base/text.h"
#include "export/text_cells.h"

#define PARTS_PER_LINE 3
#define PART_MIN_PERCENT 3 /* of its line */

static void print_part(FILE *out, const struct view *view, const struct charge *part)
{
    text_part(out, view, part->amount.value);
    text_waits(out, view, part->waits);
    fputs(part->line ? "  " : "  in ", out);
    text_print(out, part->callee ?: "(the line itself)");
    if (part->query) {
        fputs("  ", out);
        text_excerpt(out, part->query);
    }
    text_gvl_share(out, part->shares);
    putc('\n', out);
}

static void print_line(FILE *out, const struct view *view, const struct charged_line *line,
                       size_t width)
{
    const struct charge *sum = &line->sum;
    text_amount(out, view, sum->amount.value);
    text_waits(out, view, sum->waits);
    text_line(out, sum->line, sum->line ? width : 0);
    text_print(out, sum->line ? sum->line->name : "");
    putc('\n', out);
    for (size_t i = 0; i < line->parts.count && i < PARTS_PER_LINE; i++) {
        const struct charge *part = &line->parts.items[i];
        bool is_all_its_own = line->parts.count == 1 && !part->callee && !part->query;
        if (!is_all_its_own && part->amount.value >= sum->amount.value / 100 * PART_MIN_PERCENT)
            print_part(out, view, part);
    }
}

/* Takes over `charged`. */
static void print_lines(FILE *out, const struct view *view, charged_lines charged, size_t limit)
{
    size_t shown = charged.count < limit ? charged.count : limit, width = 1;
    for (size_t i = 0; i < shown; i++)
        width = text_widen_for_line(width, charged.items[i].sum.line);
    text_heading(out, "Total");
    text_waits_heading(out, view);
    fputs("Your line, and what it called\n", out);
    for (size_t i = 0; i < shown; i++)
        print_line(out, view, &charged.items[i], width);
    text_left_out(out, charged.count - shown);
    charged_lines_deinit(&charged);
}

/* By group: its rows, with those that have only waits. */
static row_list *rows_of_groups(const struct view *view)
{
    row_list *rows = xcalloc(view->groups.count, sizeof(*rows));
    vec_for_each (row, &view->rows)
        vec_push(&rows[row->group], row);
    vec_for_each (row, &view->wait_rows)
        vec_push(&rows[row->group], row);
    return rows;
}

static void print_groups(FILE *out, struct own_lines *lines, size_t limit)
{
    const struct view *view = lines->view;
    AUTO_FREE row_list *rows = rows_of_groups(view);
    size_t left_out;
    group_list groups = text_ranked_groups(view, limit, &left_out);
    vec_for_each (group, &groups) {
        if (group != groups.items)
            putc('\n', out);
        text_group_title(out, view, *group);
        print_lines(out, view, charge_rows(lines, &rows[*group - view->groups.items]), limit);
    }
    text_left_out(out, left_out);
    vec_deinit(&groups);
    for (size_t i = 0; i < view->groups.count; i++)
        vec_deinit(&rows[i]);
}

void text_mine(FILE *out, const struct view *view, size_t limit)
{
    view = view_whole(view);
    CLEANUP(own_lines_deinit) struct own_lines lines;
    own_lines_init(&lines, view);
    if (view->groups.count)
        print_groups(out, &lines, limit);
    else
        print_lines(out, view, charge_view(&lines), limit);
}
