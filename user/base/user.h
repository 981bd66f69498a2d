/* The person who ran rbpf, who under sudo is not the one that it runs as. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct user {
    uid_t uid;
    gid_t gid;
    bool through_sudo; /* rbpf is root, and SUDO_UID names someone else */
};

struct user invoking_user(void);

/* Under sudo, takes on that user's ids and groups for good. Otherwise does nothing. */
bool become_invoking_user(struct error *err);
