/* The text report, which export_text() writes, and its short form for the end of a recording. */
#pragma once

#include "export/report.h"

void text_summary(const struct report *report, const struct profile *recorded, FILE *out);
