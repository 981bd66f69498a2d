/* The pages of `top` whose rows are code. Each sets the subject, the heading and the rows. */
#pragma once

#include <stdio.h>

#include "analysis/charges.h"
#include "tui/page_model.h"

void list_methods(struct page *page, const struct view *view, const struct page_settings *settings);
void list_callers(struct page *page, const struct view *view, const struct page_settings *settings);
void list_own_lines(struct page *page, const struct view *view,
                    const struct page_settings *settings);

/* The line, padded to `width`, and the query or method that took most of its time. */
void print_own_line(FILE *out, const struct charged_line *charged, size_t width);
