/* The folder in which `check` leaves each run's profile, and its outcome in every format. */
#pragma once

#include "gate/gate.h"

/* Makes the folder, or takes out of it what an earlier check left, and nothing else. */
bool artifacts_prepare(const char *folder, struct error *err);

/* `number` counts from 1. */
bool artifacts_keep_run(const char *folder, enum side side, size_t number,
                        const struct profile *profile, struct error *err);

bool artifacts_keep_outcome(const char *folder, const struct gate *gate, struct error *err);
