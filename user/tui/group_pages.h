/* The pages of `top` that divide the time up. Each sets the subject, the heading and the rows. */
#pragma once

#include "tui/load.h"
#include "tui/page_model.h"

/* Of all that `view` has, which is what `settings` chooses of the window. */
struct load load_of_choice(const struct window *window, const struct view *view,
                           const struct page_settings *settings, struct load_format *format);

/* Processes, or threads. */
void list_owners(struct page *page, const struct window *window, const struct view *view,
                 const struct page_settings *settings);

void list_work(struct page *page, const struct window *window, const struct view *view,
               const struct page_settings *settings);
