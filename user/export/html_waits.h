/* The overview's tables of queries and of waits. */
#pragma once

#include "export/html_overview_cells.h"

/* Each writes nothing if it has no rows. */
void overview_queries(struct overview *overview);
void overview_waits(struct overview *overview);
