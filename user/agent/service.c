#include "agent/service.h"

#include <string.h>

#include "base/text.h"
#include "proc/container.h"

/* "puma" of "puma: cluster worker 0", and "job.rb" of "/usr/bin/ruby -w lib/job.rb 7". */
static char *program_name(const char *title)
{
    AUTO_FREE char *words = xstrdup(title ?: "");
    for (char *rest = words; rest;) {
        const char *word = strsep(&rest, " :");
        if (text_equal(word, "-e"))
            break;
        const char *name = basename(word);
        bool is_interpreter =
            text_starts_with(name, "ruby") && !name[4 + strspn(name + 4, "0123456789.")];
        if (*name && *word != '-' && !is_interpreter)
            return xstrdup(name);
    }
    return xstrdup("ruby");
}

void service_labels(const struct profile *profile, const struct process *process, label_taker *take,
                    void *context)
{
    struct container container = container_of(process->cgroup);
    AUTO_FREE char *program = program_name(process->title);
    take(context, "service_name", process->service ?: *container.unit ? container.unit : program);
    take(context, "host", profile_fact(profile, "host"));
    take(context, "container", process->container);
    take(context, "namespace", process->pod_namespace);
    take(context, "pod", process->pod_name);
    take(context, "pod_uid", process->pod);
    take(context, "ruby_version", process->ruby);
}
