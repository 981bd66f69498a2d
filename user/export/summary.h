/* What is said at the end of a recording. */
#pragma once

#include <stdio.h>

#include "analysis/view.h"

struct summary {
    struct selection selection;
    struct view view;
};

/*
 * `shown` is the whole recording, or else its digest (see analysis/hottest.h). It must outlive the
 * summary, which must not be moved.
 */
void summary_init(struct summary *summary, const struct profile *shown);
void summary_deinit(struct summary *summary);

/* Its endpoints, jobs and tests, its hottest methods, and the counters and notes of `recorded`. */
void summary_print(const struct summary *summary, const struct profile *recorded, FILE *out);

/* The reports that would say more about this recording. `command` is "rbpf report" and its file. */
void summary_suggest(const struct summary *summary, const char *command, FILE *out);
