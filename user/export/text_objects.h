/* The text report of allocated or retained objects. The tables by run serve page faults too. */
#pragma once

#include "analysis/own_lines.h"
#include "export/report.h"

/* The lines that allocate, each with its other metrics and its main class; and then the classes. */
void text_object_lines(FILE *out, const struct view *view, size_t limit);

/* Those lines alone, for one of the view's groups; or for all its rows, given NULL. */
void text_object_group(FILE *out, struct own_lines *lines, const struct group *group, size_t limit);

/* By endpoint, job or test, with the amount for each run. */
void text_object_work(FILE *out, const struct view *view, enum work_key key, size_t limit);

struct formatted format_per_run(const struct view *view, uint64_t value, uint64_t runs);

/* The tables of text_object_work() for each key that the view has. */
void text_object_overview(FILE *out, const struct view *view, size_t limit);
