/* The tables of an outcome that say where the comparison's own metric changed. */
#pragma once

#include "export/sheet.h"
#include "gate/outcome.h"

/* Adds three cells: base, head and the change. */
void put_amounts(struct sheet *sheet, enum unit unit, const double amount[SIDE_COUNT]);

void put_contexts(struct sheet *sheet, const struct outcome *outcome);
void put_methods(struct sheet *sheet, const struct outcome *outcome);

/* For the few methods that grew most: their lines, callees, native functions and callers. */
void put_explanations(struct sheet *sheet, const struct outcome *outcome);
