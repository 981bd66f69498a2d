/* A cgroup, of version 1 or 2, and who is in it. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* All zeroes is none. It goes by name, so it outlasts the restart of a service. */
struct cgroup {
    char *options; /* of a version 1 mount, which name its controllers; NULL for version 2 */
    char *path;    /* as /proc/PID/cgroup gives it, but empty for the root */
};

/* `name` is a folder of a mounted hierarchy, or a path such as /proc/PID/cgroup shows. */
bool cgroup_init(struct cgroup *cgroup, const char *name, struct error *err);
void cgroup_deinit(struct cgroup *cgroup);

/* Whether the process is in the cgroup or in one below it. */
bool cgroup_holds(const struct cgroup *cgroup, pid_t pid);
