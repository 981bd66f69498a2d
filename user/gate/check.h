/* All of `rbpf check`: runs commands until there is a verdict, and holds the head to its budgets.
 */
#pragma once

#include "gate/gate.h"
#include "gate/rounds.h"

/* There is a head command or a profile, and with no base command a budget. The others are NULL. */
struct check_options {
    struct round_options rounds;
    const char *profile;   /* or a folder of runs */
    const char *budget;    /* a file */
    const char *artifacts; /* a folder; not with a profile */
    bool require_seen;     /* a budget fails if its subject is in no sample */
    uint64_t max_time_ns;
};

/* Writes the outcome, and gives its verdict. It fails if there is none, as when a command fails. */
bool check_run(const struct check_options *options, const struct gate_options *gate_options,
               enum verdict *verdict, struct error *err);
