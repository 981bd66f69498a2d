/*
 * What the page opens on: the tables of the text reports, from the same analyses, with a link from
 * each row to its flame graph.
 */
#pragma once

#include "export/json_writer.h"
#include "export/report.h"

/* Writes the list "overview", and "opensOnOverview". */
bool html_write_overview(struct json *json, const struct report *report, struct error *err);
