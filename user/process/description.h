/* What the profile says of a followed process: its title, its Ruby, container and service. */
#pragma once

#include "process/table.h"

/*
 * Gives the description of a live process, which owns its strings, that title and all that follows
 * from it. `cgroup` is NULL if the process has not moved.
 */
void description_renew(struct process *description, const char *title, const char *cgroup,
                       bool is_first, struct service_clues *clues);

/* Its id in the profile, where it is entered on first use. Now and then its title is read anew. */
uint32_t followed_profile_id(struct followed_process *process);

/* Notes in the profile the features that a Ruby lacks, and with `tell` says so at once too. */
void followed_note_shortcomings(const struct followed_process *process, bool tell);

/* Enters the live processes in a profile that has just begun, and notes again what they lack. */
void describe_live_processes(const struct process_table *table);
