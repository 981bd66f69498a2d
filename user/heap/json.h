/* A census as JSON. docs/heap.md describes it. */
#pragma once

#include "heap/growth.h"

#define CENSUS_JSON_VERSION 1

/* `growth` may be NULL. */
void census_write_json(const struct census *census, const struct growth *growth, FILE *out);
