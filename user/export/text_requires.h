/* --by require as text: a tree of files. */
#pragma once

#include "export/report.h"

/* It leaves out the files whose total is below `min_percent` of the view's. */
void text_requires(FILE *out, const struct view *view, double min_percent);
