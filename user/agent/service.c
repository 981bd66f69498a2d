#include "agent/service.h"

#include "proc/container.h"
#include "process/title.h"

/* For a process that ended before it could be named, and for the files of earlier releases. */
static char *unit_or_program(const struct process *process)
{
    struct container container = container_of(process->cgroup);
    return *container.unit ? xstrdup(container.unit) : title_program(process->title);
}

void service_labels(const struct profile *profile, const struct process *process, label_taker *take,
                    void *context)
{
    AUTO_FREE char *fallback = process->service ? NULL : unit_or_program(process);
    take(context, "service_name", process->service ?: fallback);
    take(context, "host", profile_fact(profile, "host"));
    take(context, "container", process->container);
    take(context, "namespace", process->pod_namespace);
    take(context, "pod", process->pod_name);
    take(context, "pod_uid", process->pod);
    take(context, "ruby_version", process->ruby);
}
