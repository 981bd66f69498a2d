/* The parts of the text report that show who calls whom. */
#pragma once

#include "export/report.h"

void text_tree(const struct report *report, FILE *out);
bool text_calls(const struct report *report, FILE *out, struct error *err);
