#include "process/service_name.h"

#include <string.h>

#include "base/text.h"
#include "proc/container.h"
#include "proc/proc.h"
#include "process/app_name.h"
#include "process/app_root.h"
#include "process/title.h"

#define MAX_ANCESTORS 4

#define SHARED_UNITS                                                                           \
    "anacron apache2 atd cloud-final containerd cron crond cronie docker getty gitlab-runner " \
    "god httpd jenkins k3s k3s-agent kubelet monit nginx passenger rc-local runit runsvdir "   \
    "serial-getty ssh sshd supervisor supervisord"

static char *copy_or_null(const char *text)
{
    return text ? xstrdup(text) : NULL;
}

struct service_clues service_clues_copy(const struct service_clues *clues)
{
    struct service_clues copy = *clues;
    copy.declared.name = copy_or_null(clues->declared.name);
    copy.root = copy_or_null(clues->root);
    copy.name_in_source = copy_or_null(clues->name_in_source);
    copy.role = copy_or_null(clues->role);
    return copy;
}

void service_clues_deinit(struct service_clues *clues)
{
    free(clues->declared.name);
    free(clues->root);
    free(clues->name_in_source);
    free(clues->role);
    *clues = (struct service_clues){0};
}

/* systemd-run makes up "run-u12", "run-r" and 32 digits, or "run-p812-i813". */
static bool is_transient(const char *unit)
{
    if (!text_starts_with(unit, "run-") || !unit[4] || !strchr("urp", unit[4]))
        return false;
    const char *id = unit + 5;
    return strpbrk(id, "0123456789") && !id[strspn(id, "0123456789abcdef-i")];
}

bool unit_names_a_service(const char *unit)
{
    AUTO_FREE char *template = xstrndup(unit, strcspn(unit, "@"));
    return *unit && !text_is_among(template, SHARED_UNITS) && !is_transient(unit);
}

/* As with Puma's plugin for Solid Queue, or with a Procfile. */
static bool has_web_above(const struct process *process)
{
    pid_t pid = (pid_t)process->pid;
    for (int level = 0; level < MAX_ANCESTORS && (pid = proc_parent(pid)); level++) {
        AUTO_FREE char *cgroup = proc_cgroup(pid);
        if (!text_equal(cgroup, process->cgroup))
            break;
        AUTO_FREE char *title = proc_title(pid);
        AUTO_FREE char *program = title_program(title);
        enum role_kind kind = role_kind(program);
        if (kind == ROLE_WEB || kind == ROLE_PROCFILE)
            return true;
    }
    return false;
}

/* A name that has the role as its last word does not get it twice. */
static char *with_role(const char *name, const char *role)
{
    AUTO_FREE char *suffix = xasprintf("-%s", role);
    bool has_role = text_equal(name, role) || text_ends_with(name, suffix);
    return xasprintf("%s%s", name, has_role ? "" : suffix);
}

static char *name_in_unit(const char *unit, const char *role, const struct process *process,
                          struct service_clues *clues)
{
    if (!text_equal(role, clues->role)) {
        free(clues->role);
        clues->role = xstrdup(role);
        clues->shares_unit_with_web = role_kind(role) == ROLE_JOBS && has_web_above(process);
    }
    return clues->shares_unit_with_web ? with_role(unit, role) : xstrdup(unit);
}

static void look_in_root(const struct process *process, struct service_clues *clues)
{
    if (text_equal(process->root, clues->root))
        return;
    free(clues->root);
    free(clues->name_in_source);
    clues->root = xstrdup(process->root);
    clues->has_gemfile = app_root_has_gemfile((pid_t)process->pid, process->root);
    clues->name_in_source = app_name_in_source((pid_t)process->pid, process->root);
}

static char *name_in_root(const char *role, const struct process *process,
                          struct service_clues *clues)
{
    look_in_root(process, clues);
    /* A script may be run from anywhere. */
    bool is_own = clues->has_gemfile || clues->name_in_source || role_kind(role) != ROLE_OTHER;
    AUTO_FREE char *folder = is_own ? app_name_of_folder(process->root) : NULL;
    /* An image's folder often comes from a Dockerfile that many applications share. */
    bool is_source_first = !folder || container_is_of_image(process->container);
    return is_source_first && clues->name_in_source ? xstrdup(clues->name_in_source)
                                                    : STEAL(folder);
}

static char *application_of(const char *role, const struct process *process,
                            struct service_clues *clues)
{
    AUTO_FREE char *tag = title_tag(process->title);
    char *name =
        process->pod_name ? app_name_of_pod(process->pod_name, process->pod_namespace) : NULL;
    if (!name && tag)
        name = app_name_of_tag(tag, process->root);
    if (!name && process->root)
        name = name_in_root(role, process, clues);
    if (!name && !container_is_of_image(process->container))
        name = copy_or_null(process->container);
    return name;
}

char *service_name_of(const struct process *process, struct service_clues *clues)
{
    if (clues->declared.name)
        return xstrdup(clues->declared.name);
    AUTO_FREE char *role = title_role(process->title);
    struct container container = container_of(process->cgroup);
    AUTO_FREE char *unit = unit_names_a_service(container.unit)
                               ? name_in_unit(container.unit, role, process, clues)
                               : NULL;
    /* Puma's and Sidekiq's manuals name their units puma.service and sidekiq.service. */
    if (unit && !app_name_says_little(container.unit))
        return STEAL(unit);
    AUTO_FREE char *application = application_of(role, process, clues);
    return application ? with_role(application, unit ?: role) : xstrdup(unit ?: role);
}
