/* The pieces from which the text report and `annotate` make their lines. */
#pragma once

#include "analysis/charges.h"
#include "export/report.h"

#define TEXT_DEFAULT_LIMIT 30

/* A share and a time, or blanks as wide for zero. text_heading() fits above it. */
void text_amount(FILE *out, const struct view *view, uint64_t value);
void text_heading(FILE *out, const char *title);

/* Ends a table that --limit has cut, if `count` is not zero. */
void text_left_out(FILE *out, size_t count);

/* The name, padded to `width`, and the place; then the line's end. */
void text_site(FILE *out, const struct site *site, size_t width, int32_t line);

/* The width of a column that also holds `name`, unless that is too long to line up. */
size_t text_widen(size_t width, const char *name);
void text_padded(FILE *out, const char *name, size_t width);

/* A part of the row above: its time alone, as wide as text_amount(). */
void text_part(FILE *out, const struct view *view, uint64_t value);

/* A column of waits, in a profile that has them. */
void text_waits(FILE *out, const struct view *view, uint64_t waits);
void text_waits_heading(FILE *out, const struct view *view);

struct share_cells {
    struct share_cell {
        const char *title;
        struct formatted percent;
    } items[SHARE_COUNT];
    size_t count;
};

/* A column for each `enum share` that the profile's mode has. */
struct share_cells share_cells_of(const struct view *view, const uint64_t *shares);
void text_shares(FILE *out, const struct view *view, const uint64_t *shares);
void text_shares_heading(FILE *out, const struct view *view);

/* Says so if much of `shares` was the wait for the GVL, which makes a quick query look slow. */
void text_gvl_share(FILE *out, const uint64_t *shares);

/* PATH:LINE, or for NULL that there is no application code. To free(). */
char *spell_line(const struct site *line);

/* The same, padded unless `width` is 0. */
void text_line(FILE *out, const struct site *line, size_t width);
size_t text_widen_for_line(size_t width, const struct site *line);

/* Under an endpoint or the like: an amount, a line and what that called. */
void text_charge(FILE *out, const struct view *view, const struct charge *part);

/* Such as a query, without its middle if it would not fit a line. */
void text_excerpt(FILE *out, const char *text);

/* The short form of a file's path, or of a test's name that begins with one. */
const char *text_path(const struct view *view, const char *path);

typedef VEC(const struct group *) group_list;

/* The `limit` largest of --by that have an amount or waits. */
group_list text_ranked_groups(const struct view *view, size_t limit, size_t *left_out);

/* A line of KEY=VALUE. */
void text_group_title(FILE *out, const struct view *view, const struct group *group);
