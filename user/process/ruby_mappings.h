/*
 * The mapping events of one step that name a Ruby's files. The files of a process that has gone
 * cannot be opened, so these are all that tells whether something was missed. Nothing is profiled
 * by them.
 */
#pragma once

#include "process/table.h"

struct ruby_mapping {
    pid_t pid;
    uint64_t time;
    bool is_executable; /* which is mapped before its exec is announced */
};

/* All zeroes is an empty one. */
struct ruby_mappings {
    VEC(struct ruby_mapping) list;
    bool is_incomplete;
};

/* A NULL `mapping` means that events were lost. */
void ruby_mappings_add(struct ruby_mappings *mappings, pid_t pid, const struct mapping *mapping);

/* Leaves it empty and usable. */
void ruby_mappings_deinit(struct ruby_mappings *mappings);

/* Each gives the time of the first such event, or zero: of a pid, or of one of its programs. */
uint64_t ruby_mappings_of_pid(const struct ruby_mappings *mappings, pid_t pid);
uint64_t ruby_mappings_of_process(const struct ruby_mappings *mappings,
                                  const struct followed_process *process);
