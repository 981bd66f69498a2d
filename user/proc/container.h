/* What a cgroup's path tells of who runs in it, by the naming of container runtimes and systemd. */
#pragma once

#include <stdbool.h>

/* Each is empty if the path does not give it. */
struct container {
    char id[256];   /* the runtime's 64 digits, or the name of an LXC or nspawn machine */
    char pod[37];   /* the UID of a Kubernetes pod */
    char unit[256]; /* the innermost systemd service, without ".service" */
};

/* `cgroup` may be NULL. */
struct container container_of(const char *cgroup);

/* Whether `id`, which may be NULL, is a runtime's digits rather than a machine's name. */
bool container_is_of_image(const char *id);
