/* --slowest as text. */
#pragma once

#include "analysis/runs.h"
#include "export/report.h"

void text_slowest(FILE *out, const struct view *view, size_t limit);

/* The time of day, by which a run can be found in the application's log; empty if unknown. */
struct formatted format_run_start(const struct profile *profile, uint64_t start_ns);

/* Its endpoint, job or test, and the one that it lies within. To free(). */
char *describe_run(const struct view *view, const struct timed_run *run);
