/* A census, or what grew since an earlier one, as tables for people. */
#pragma once

#include "heap/growth.h"

/* How many rows each table has. Zero stands for all. */
struct census_limits {
    uint64_t classes;
    uint64_t holders; /* of each class */
};

void census_write_text(const struct census *census, struct census_limits limits, FILE *out);
void growth_write_text(const struct growth *growth, const struct census *now,
                       struct census_limits limits, FILE *out);

/* Gives message() a sentence for each thing that may make the numbers mislead. `earlier` may be
 * NULL. */
void census_warn(const struct census *census, const struct census *earlier);
