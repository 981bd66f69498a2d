/* The process, thread and group to which the user has narrowed `top`. */
#pragma once

#include "tui/page_model.h"

/* The keys of their rows. A thread that was renamed has one for each name. */
uint64_t key_of_process(const struct profile *profile, const struct context *context);
uint64_t key_of_thread(const struct profile *profile, const struct context *context);
uint64_t key_of_work(const char *value); /* which may be NULL */

/* What applies on the page that `settings` is for: one on which to choose is not narrowed by the
 * choice that it replaces. */
struct page_settings choice_in_force(const struct page_settings *settings);

static inline bool choice_is_made(const struct page_settings *settings)
{
    return settings->process || settings->thread || settings->work;
}

bool choice_holds(const struct page_settings *settings, const struct profile *profile,
                  const struct context *context);

/* Each is printable, to free(). `thread` may be NULL. */
char *describe_owner(const struct process *process, const char *thread);
char *describe_choice(const struct view *view, const struct page_settings *settings);
