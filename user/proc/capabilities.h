/* rbpf's own privileges. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether a capability of <linux/capability.h> is in our effective set. */
bool has_capability(unsigned capability);

/* The name of the first that we lack in order to read another user's process, or NULL. */
const char *capability_missing_for_other_users(void);

/* Gives up for good every capability whose bit is not set in `kept`. */
void keep_capabilities(uint64_t kept);
