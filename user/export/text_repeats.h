/* N+1 queries as text. */
#pragma once

#include <stdio.h>

#include "analysis/repeats.h"

/* After an empty line, the `limit` longest; nothing if there are none. */
void text_repeats(FILE *out, struct own_lines *lines, const struct runs *runs, size_t limit);

/* Such as "39 waits a run". To free(). */
char *describe_repetition(const struct repeat *repeat);
