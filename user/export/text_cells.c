#include "export/text_cells.h"

#include <string.h>

#include "analysis/work.h"
#include "base/compare.h"
#include "base/text.h"

#define NAME_MAX_WIDTH 60
#define CPU_WAIT_MIN_PERCENT 5 /* below it, that is counted with the other waits */
#define GVL_MIN_PERCENT 20
#define EXCERPT_HEAD_BYTES 60
#define EXCERPT_TAIL_BYTES 40

void text_amount(FILE *out, const struct view *view, uint64_t value)
{
    if (value)
        fprintf(out, "%5.1f%% %8s  ", view_percent(view, value), view_format(view, value).text);
    else
        text_heading(out, "");
}

void text_heading(FILE *out, const char *title)
{
    fprintf(out, "%15s  ", title);
}

size_t text_widen(size_t width, const char *name)
{
    AUTO_FREE char *printable = text_printable(name);
    size_t wanted = text_width(printable);
    return wanted > width && wanted <= NAME_MAX_WIDTH ? wanted : width;
}

void text_padded(FILE *out, const char *name, size_t width)
{
    AUTO_FREE char *printable = text_printable(name);
    size_t used = text_width(printable);
    fprintf(out, "%s%*s", printable, 2 + (int)(used < width ? width - used : 0), "");
}

void text_site(FILE *out, const struct site *site, size_t width, int32_t line)
{
    if (site->place)
        text_padded(out, site->name, width);
    text_print(out, site->place ?: site->name);
    if (site->place && site->kind == FRAME_RUBY && line)
        fprintf(out, ":%d", line);
    putc('\n', out);
}

void text_left_out(FILE *out, size_t count)
{
    if (count)
        fprintf(out, "%15s  and %s more; --limit sets how many are shown\n", "",
                format_count(count).text);
}

void text_part(FILE *out, const struct view *view, uint64_t value)
{
    text_heading(out, value ? view_format(view, value).text : "");
}

void text_waits(FILE *out, const struct view *view, uint64_t waits)
{
    if (view_counts_waits(view))
        fprintf(out, "%9s  ", waits ? format_count(waits).text : "");
}

void text_waits_heading(FILE *out, const struct view *view)
{
    if (view_counts_waits(view))
        fprintf(out, "%9s  ", "Waits");
}

static const struct {
    enum share share;
    const char *title;
} share_columns[] = {
    {SHARE_RUBY, "Ruby"}, {SHARE_DB, "DB"}, {SHARE_WAIT, "Wait"},
    {SHARE_GVL, "GVL"},   {SHARE_GC, "GC"}, {SHARE_CPU_WAIT, "CPU wait"},
};

static bool shows_share(const struct view *view, enum share share)
{
    if (share == SHARE_CPU_WAIT)
        return view_percent(view, view->by_state[STATE_CPU_WAIT].value) >= CPU_WAIT_MIN_PERCENT;
    return (view->profile->mode != MODE_CPU && view->profile->mode != MODE_ALLOC) ||
           (share != SHARE_WAIT && share != SHARE_GVL);
}

void text_gvl_share(FILE *out, const uint64_t *shares)
{
    double percent = 100 * (double)shares[SHARE_GVL] / (double)(shares_sum(shares) ?: 1);
    if (percent >= GVL_MIN_PERCENT)
        fprintf(out, "  (%.0f%% GVL wait)", percent);
}

struct share_cells share_cells_of(const struct view *view, const uint64_t *shares)
{
    struct share_cells cells = {0};
    for (size_t i = 0; i < ARRAY_SIZE(share_columns); i++) {
        enum share share = share_columns[i].share;
        if (!shows_share(view, share))
            continue;
        uint64_t value = shares[share];
        if (share == SHARE_WAIT && !shows_share(view, SHARE_CPU_WAIT))
            value += shares[SHARE_CPU_WAIT];
        struct formatted percent = {"-"};
        if (value)
            snprintf(percent.text, sizeof(percent.text), "%.0f%%",
                     100 * (double)value / (double)shares_sum(shares));
        cells.items[cells.count++] = (struct share_cell){share_columns[i].title, percent};
    }
    return cells;
}

static void print_share_cell(FILE *out, const char *title, const char *text)
{
    size_t width = strlen(title) > strlen("100%") ? strlen(title) : strlen("100%");
    fprintf(out, "  %*s", (int)width, text);
}

void text_shares(FILE *out, const struct view *view, const uint64_t *shares)
{
    struct share_cells cells = share_cells_of(view, shares);
    for (size_t i = 0; i < cells.count; i++)
        print_share_cell(out, cells.items[i].title, cells.items[i].percent.text);
}

void text_shares_heading(FILE *out, const struct view *view)
{
    struct share_cells cells = share_cells_of(view, (uint64_t[SHARE_COUNT]){0});
    for (size_t i = 0; i < cells.count; i++)
        print_share_cell(out, cells.items[i].title, cells.items[i].title);
}

char *spell_line(const struct site *line)
{
    if (!line)
        return xstrdup("(no application code)");
    return line->line ? xasprintf("%s:%d", line->place, line->line) : xstrdup(line->place);
}

void text_line(FILE *out, const struct site *line, size_t width)
{
    AUTO_FREE char *text = spell_line(line);
    if (width)
        text_padded(out, text, width);
    else
        text_print(out, text);
}

size_t text_widen_for_line(size_t width, const struct site *line)
{
    AUTO_FREE char *text = spell_line(line);
    return text_widen(width, text);
}

static const char *character_at(const char *text, size_t offset)
{
    while (offset && (text[offset] & 0xc0) == 0x80)
        offset--;
    return text + offset;
}

/* A query's start names its table, and its end has its conditions. */
void text_excerpt(FILE *out, const char *text)
{
    size_t length = strlen(text);
    if (length > EXCERPT_HEAD_BYTES + strlen(" ... ") + EXCERPT_TAIL_BYTES) {
        AUTO_FREE char *head =
            xstrndup(text, (size_t)(character_at(text, EXCERPT_HEAD_BYTES) - text));
        text_print(out, head);
        fputs(" ... ", out);
        text = character_at(text, length - EXCERPT_TAIL_BYTES);
    }
    text_print(out, text);
}

const char *text_path(const struct view *view, const char *path)
{
    return path[0] == '/' ? sites_short_path(&view->sites, path) : path;
}

static int compare_groups(const void *first, const void *second)
{
    const struct group *a = *(const struct group *const *)first;
    const struct group *b = *(const struct group *const *)second;
    return compare_numbers(b->amount.value, a->amount.value)
               ?: strcmp(a->value ?: "", b->value ?: "");
}

group_list text_ranked_groups(const struct view *view, size_t limit, size_t *left_out)
{
    group_list groups = {0};
    vec_for_each (group, &view->groups)
        if (group->amount.value || group->waits)
            vec_push(&groups, group);
    vec_sort(&groups, compare_groups);
    *left_out = groups.count > limit ? groups.count - limit : 0;
    groups.count -= *left_out;
    return groups;
}

void text_group_title(FILE *out, const struct view *view, const struct group *group)
{
    text_print(out, view->selection->by.name);
    putc('=', out);
    text_print(out, group->value ?: "(none)");
    putc('\n', out);
}

void text_charge(FILE *out, const struct view *view, const struct charge *part)
{
    fprintf(out, "  %8s  ", view_format(view, part->amount.value).text);
    text_line(out, part->line, 0);
    if (part->query || part->callee) {
        fputs(part->line || part->query ? "  " : "  in ", out);
        text_excerpt(out, part->query ?: part->callee);
    }
}
