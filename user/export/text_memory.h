/* Memory over time, as tables. */
#pragma once

#include <stdio.h>

#include "analysis/trends.h"

/* All of `report --memory`, with at most `limit` rows in a table. */
void text_memory(FILE *out, const struct view *view, size_t limit);

/* The part of `rbpf stat`. */
void text_trends(FILE *out, const struct trends *ranked);
