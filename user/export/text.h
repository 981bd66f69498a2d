/* The parts of the text report, and the pieces from which they and `annotate` make their lines. */
#pragma once

#include "export/report.h"

#define TEXT_DEFAULT_LIMIT 30

void text_summary(const struct report *report, const struct profile *recorded, FILE *out);
void text_tree(const struct report *report, FILE *out);
bool text_calls(const struct report *report, FILE *out, struct error *err);

/* A share and a time, or blanks as wide for zero. text_heading() fits above it. */
void text_amount(FILE *out, const struct view *view, uint64_t value);
void text_heading(FILE *out, const char *title);

/* Ends a table that --limit has cut, if `count` is not zero. */
void text_left_out(FILE *out, size_t count);

/* The name, padded to `width`, and the place; then the line's end. */
void text_site(FILE *out, const struct site *site, size_t width, int32_t line);
