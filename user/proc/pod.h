/* The name of a Kubernetes pod, from what the kubelet leaves on the node. No API is asked. */
#pragma once

#include <sys/types.h>

/* Each is empty if it is not known. */
struct pod {
    char name[254];
    char namespace[64];
};

/* Of the pod with that UID, in which `pid` runs. */
struct pod pod_of(pid_t pid, const char *uid);

/* The Deployment, StatefulSet, DaemonSet, Job or CronJob that gave a pod its name; to free(). */
char *pod_workload(const char *name);
