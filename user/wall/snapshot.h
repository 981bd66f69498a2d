/* Every thread of a process at about one moment. It reads the process, and needs no BPF. */
#pragma once

#include "base/error.h"
#include "wall/snapshot_model.h"

/* Whatever it returns, call snapshot_deinit(). */
bool snapshot_take(struct snapshot *snapshot, pid_t pid, const struct snapshot_options *options,
                   struct error *err);
void snapshot_deinit(struct snapshot *snapshot);
