/* The members of the JSON report that tell of runs, waits, own lines and required files. */
#pragma once

#include "analysis/runs.h"
#include "export/json_writer.h"
#include "export/report.h"

/* An object of a set of labels. */
void json_labels(struct json *json, const char *key, const struct profile *profile,
                 uint32_t labels);

/* A group's "runs", "p50_ns", "max_ns" and the like. */
void json_run_summary(struct json *json, struct run_summary summary);

/* What --slowest, --waits, --mine and --by require add to the document. */
void json_answers(struct json *json, const struct report *report);

void json_amount(struct json *json, const struct view *view, const struct amount *amount);
