/* A snapshot as JSON, with one entry for each thread and fiber. */
#pragma once

#include <stdio.h>

#include "wall/snapshot_model.h"

void snapshot_write_json(const struct snapshot *snapshot, FILE *out);
