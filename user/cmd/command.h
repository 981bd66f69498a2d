/* The subcommands. Each takes its own name as argv[0] and returns the exit status. */
#pragma once

#include "cmd/exit_status.h"
#include "cmd/options.h"

#define DEFAULT_PROFILE "profile.rbpf"

int cmd_agent(int argc, char **argv);
int cmd_doctor(int argc, char **argv);
int cmd_ps(int argc, char **argv);
int cmd_check(int argc, char **argv);
int cmd_diff(int argc, char **argv);
int cmd_heap(int argc, char **argv);
int cmd_record(int argc, char **argv);
int cmd_annotate(int argc, char **argv);
int cmd_report(int argc, char **argv);
int cmd_snapshot(int argc, char **argv);
int cmd_stat(int argc, char **argv);
int cmd_top(int argc, char **argv);
