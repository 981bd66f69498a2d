/* Begins to follow processes that exist already. The sampler announces later ones. */
#pragma once

#include "process/examine.h"

/* Fails unless the process, or with `descendants` one of those, is a Ruby that can be profiled. */
bool attach_to_process(struct examiner *examiner, pid_t pid, bool descendants, struct error *err);

/* Follows a child of ours from its next exec on. */
bool attach_before_exec(struct process_table *table, pid_t pid, struct error *err);
