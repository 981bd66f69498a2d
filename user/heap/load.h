/* Reads back what a comparison needs of a census in JSON. */
#pragma once

#include "base/error.h"
#include "heap/census.h"

#define MAX_CENSUS_FILE (256 << 20)

/* Whatever they return, call census_deinit(). */
bool census_read(struct census *census, FILE *file, struct error *err);
bool census_load(struct census *census, const char *path, struct error *err);
