/* The overview's tables of endpoints, jobs and tests, of their N+1 queries, and of single runs. */
#pragma once

#include "export/html_overview_cells.h"

/* Each writes nothing if it has no rows. */
void overview_work(struct overview *overview);
void overview_repeats(struct overview *overview);
void overview_slowest(struct overview *overview);
