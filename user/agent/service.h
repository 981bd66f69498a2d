/* Which service a process belongs to, and where it runs, as a store's labels. */
#pragma once

#include "profile/profile.h"

/* `name` is a constant. `value` lasts for the call, and may be NULL or empty. */
typedef void label_taker(void *context, const char *name, const char *value);

/* Gives `service_name` first, and each name once. */
void service_labels(const struct profile *profile, const struct process *process, label_taker *take,
                    void *context);
