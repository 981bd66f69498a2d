/* The pieces from which the text report and `annotate` make their lines. */
#pragma once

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
