/* Endpoints, jobs, tests and queries as text, each with the application's lines beneath it. */
#pragma once

#include "export/report.h"

/* --by endpoint, job or test: `limit` of them, and the samples that have none. */
void text_work_table(FILE *out, const struct view *view, enum work_key key, size_t limit);

/*
 * What a plain report leads with: such a table for each of the three that the view has, and then
 * an empty line.
 */
void text_work_overview(FILE *out, const struct view *view, size_t limit);

/* --by query */
void text_queries(FILE *out, const struct view *view, size_t limit);
