/* --waits as text. */
#pragma once

#include "export/report.h"

void text_wait_table(FILE *out, const struct view *view, size_t limit);
