/* What a thread is called in the profile. */
#pragma once

#include "process/table.h"

/* All zeroes is an empty one. */
struct thread_names {
    /* By process, thread and block: one more than a string of the profile. */
    struct map birthplaces;
};

/* Lets go of the profile's ids. It stays usable. */
void thread_names_forget(struct thread_names *names);

/* A string. A thread without a name is "main", or goes by the place of its block. */
uint32_t thread_names_of(struct thread_names *names, struct followed_process *process,
                         const struct sample_record *record);
