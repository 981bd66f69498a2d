/* The overview's chart and table of memory over time. */
#pragma once

#include "export/html_overview_cells.h"

/* `shown` has the readings of just the processes that the page may name, and may have none. */
void overview_memory(struct overview *overview, const struct view *shown);
