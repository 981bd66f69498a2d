/* A snapshot for people. Threads or fibers with the same stack share it. */
#pragma once

#include <stdio.h>

#include "wall/snapshot_model.h"

void snapshot_write_text(const struct snapshot *snapshot, FILE *out);
