/* Attaches to a process for a census. That needs no BPF, only permission to read it. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "heap/census.h"

/* `btf_path` may be NULL. Whatever it returns, call census_deinit(). */
bool census_of_process(struct census *census, pid_t pid, const char *btf_path, bool no_holders,
                       struct error *err);
