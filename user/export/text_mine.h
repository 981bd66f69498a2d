/* --mine as text: the application's lines, and what each called. */
#pragma once

#include "export/report.h"

/* `limit` lines; under --by, that many for each of that many groups. */
void text_mine(FILE *out, const struct view *view, size_t limit);
