/* --waits as text. */
#pragma once

#include "analysis/waits.h"
#include "export/report.h"

void text_wait_table(FILE *out, const struct view *view, size_t limit);

/* What they waited for, and who held it. */
void text_awaited(FILE *out, const struct view *view, const struct wait_group *group);
