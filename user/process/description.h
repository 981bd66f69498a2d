/* What the profile says of a followed process: its title, its Ruby and its container. */
#pragma once

#include "process/table.h"

/* Its id in the profile, where it is entered on first use. Now and then its title is read anew. */
uint32_t followed_profile_id(struct followed_process *process);

/* Tells the user of the features that a Ruby lacks, and keeps that in the profile. */
void followed_warn_of_shortcomings(const struct followed_process *process);

/* Enters the live processes in a profile that has just begun, and notes again what they lack. */
void describe_live_processes(const struct process_table *table);
