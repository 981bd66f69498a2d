/* How and where processes are scheduled. Children forked earlier are not affected. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/*
 * Asks to be run as soon as we wake, for the names of a short-lived process must be read before it
 * ends, and for a descriptor per process. Where that is not allowed, we do without.
 */
void raise_own_priority(void);

bool keep_on_cpu(pid_t pid, size_t cpu, struct error *err);
