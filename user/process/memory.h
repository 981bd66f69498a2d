/*
 * The memory of followed processes. Each takes a descriptor while it is open, so when there are
 * more processes than descriptors, those that were used longest ago are closed.
 */
#pragma once

#include "process/table.h"

/* For after an error: if that was for want of descriptors, frees some. True if it is worth
 * retrying. */
bool free_descriptors_after(struct process_table *table, const struct error *err);

/* Opens it if need be. Fails with ESRCH if the program has gone. */
bool followed_open_memory(struct followed_process *process, struct error *err);

/*
 * Reads fail if the program has gone, or if it cannot be opened, which the user is then told. They
 * may also fail once two other processes have been opened since.
 */
const struct memory *followed_memory(struct followed_process *process);

/* Its VM, and that memory. It must be Ruby. */
struct ruby followed_ruby(struct followed_process *process);
