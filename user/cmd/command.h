/* The subcommands. Each takes its own name as argv[0] and returns the exit status. */
#pragma once

#include "base/error.h"
#include "cmd/options.h"

enum exit_status {
    STATUS_OK = 0,
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
    STATUS_REGRESSION = 3,
    STATUS_INCONCLUSIVE = 4,
};

#define DEFAULT_PROFILE "profile.rbpf"

int cmd_agent(int argc, char **argv);
int cmd_doctor(int argc, char **argv);
int cmd_ps(int argc, char **argv);
int cmd_check(int argc, char **argv);
int cmd_diff(int argc, char **argv);
int cmd_record(int argc, char **argv);
int cmd_annotate(int argc, char **argv);
int cmd_report(int argc, char **argv);
int cmd_snapshot(int argc, char **argv);
int cmd_stat(int argc, char **argv);
int cmd_top(int argc, char **argv);

/* Prints the message and where to find help on `command`. Returns STATUS_USAGE. */
__attribute__((format(printf, 2, 3))) int usage_error(const char *command, const char *format, ...);

/* Prints the error. Returns STATUS_FAILED. */
int command_failed(const struct error *err);
