/* How a command ends. */
#pragma once

#include "base/error.h"

enum exit_status {
    STATUS_OK = 0,
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
    STATUS_REGRESSION = 3,
    STATUS_INCONCLUSIVE = 4,
};

/* Prints the message and where to find help on `command`. Returns STATUS_USAGE. */
__attribute__((format(printf, 2, 3))) int usage_error(const char *command, const char *format, ...);

/* Prints the error. Returns STATUS_FAILED. */
int command_failed(const struct error *err);
