/* Points in time as people type them. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/*
 * Takes 14:00 or 14:00:30 (its last occurrence up to `now_ns`), 2025-03-01 with or without such a
 * time after a space or a T, 10m (that long before `now_ns`) and @1700000000. Times are local
 * unless they end in Z or an offset such as +01:00. `time_of_day` tells whether it had no date.
 */
bool parse_moment(const char *text, uint64_t now_ns, uint64_t *unix_ns, bool *time_of_day,
                  struct error *err);
