/* What `rbpf top` shows, for a terminal or for a pipe. */
#pragma once

#include <stdio.h>

#include "tui/page_model.h"

void page_init(struct page *page, const struct window *window,
               const struct page_settings *settings);
void page_deinit(struct page *page);

void page_print(const struct page *page, size_t limit, FILE *out);
