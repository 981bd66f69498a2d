/* Chooses the name of the service that a process belongs to, in the order of docs/host.md. */
#pragma once

#include "process/declared_name.h"
#include "profile/profile.h"

/* What was read for a process's name, so that neither it nor its forks read that again. */
struct service_clues {
    struct declared_name declared;

    char *root; /* the folder that the next two are about */
    bool has_gemfile;
    char *name_in_source; /* or NULL */

    char *role; /* the one that the next is about */
    bool shares_unit_with_web;
};

struct service_clues service_clues_copy(const struct service_clues *clues);
void service_clues_deinit(struct service_clues *clues);

/* Of a live process, from the rest of its description. To free(), and never empty. */
char *service_name_of(const struct process *process, struct service_clues *clues);

/* False for a systemd unit that runs anybody's programs, or has a new name at each start. */
bool unit_names_a_service(const char *unit);
