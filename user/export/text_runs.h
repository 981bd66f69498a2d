/* --slowest as text. */
#pragma once

#include "export/report.h"

void text_slowest(FILE *out, const struct view *view, size_t limit);
