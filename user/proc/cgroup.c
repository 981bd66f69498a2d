#include "proc/cgroup.h"

#include <string.h>

#include "base/text.h"
#include "proc/proc.h"

#define MAX_MOUNTS_TEXT (64 << 20)
#define MAX_CGROUPS_TEXT 65536

struct hierarchy {
    const char *root; /* the cgroup that is mounted */
    const char *folder;
    const char *options; /* NULL for version 2 */
};

typedef VEC(struct hierarchy) hierarchy_list;

/* "ID PARENT DEVICE ROOT FOLDER ... - TYPE SOURCE OPTIONS". Version 2 is listed first. */
static void list_hierarchies(char *mounts, hierarchy_list *list)
{
    for (char *rest = mounts; rest;) {
        char *line = strsep(&rest, "\n");
        char *tail = strstr(line, " - cgroup");
        if (!tail)
            continue;
        bool is_unified = text_starts_with(tail, " - cgroup2 ");
        struct hierarchy found = {.options = is_unified ? NULL : strrchr(tail, ' ') + 1};
        for (int field = 0; field < 5; field++) {
            found.root = found.folder;
            found.folder = strsep(&line, " ");
        }
        vec_push(list, found);
        if (is_unified) {
            list->items[list->count - 1] = list->items[0];
            list->items[0] = found;
        }
    }
}

/* What follows `folder` in a path at or below it; otherwise NULL. */
static const char *below(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/')
               ? path + length
               : NULL;
}

static bool find_folder(struct cgroup *cgroup, const struct hierarchy *hierarchy, const char *name)
{
    AUTO_FREE char *folder = realpath(name, NULL);
    const char *rest = folder ? below(folder, hierarchy->folder) : NULL;
    AUTO_FREE char *members = rest ? xasprintf("%s/cgroup.procs", folder) : NULL;
    if (!members || access(members, F_OK) != 0)
        return false;
    cgroup->options = hierarchy->options ? xstrdup(hierarchy->options) : NULL;
    cgroup->path = xasprintf("%s%s", text_equal(hierarchy->root, "/") ? "" : hierarchy->root, rest);
    return true;
}

static bool find(struct cgroup *cgroup, const hierarchy_list *hierarchies, const char *name)
{
    vec_for_each (hierarchy, hierarchies)
        if (find_folder(cgroup, hierarchy, name))
            return true;
    vec_for_each (hierarchy, hierarchies) {
        AUTO_FREE char *folder =
            xasprintf("%s/%s", hierarchy->folder, below(name, hierarchy->root) ?: name);
        if (*name && find_folder(cgroup, hierarchy, folder))
            return true;
    }
    return false;
}

bool cgroup_init(struct cgroup *cgroup, const char *name, struct error *err)
{
    *cgroup = (struct cgroup){0};
    AUTO_FREE char *mounts = proc_read_whole(getpid(), "mountinfo", MAX_MOUNTS_TEXT);
    if (!mounts)
        return proc_fail(err, getpid(), "mounts");
    hierarchy_list hierarchies = {0};
    list_hierarchies(mounts, &hierarchies);
    bool found = find(cgroup, &hierarchies, name);
    vec_deinit(&hierarchies);
    if (!found)
        return fail(err,
                    "there is no cgroup '%s'. Give a folder under /sys/fs/cgroup, or a path from "
                    "/proc/PID/cgroup",
                    name);
    return !below(cgroup->path, "/..") ||
           fail(err, "%s is mounted from outside rbpf's cgroup namespace. Run rbpf in the host's",
                name);
}

void cgroup_deinit(struct cgroup *cgroup)
{
    free(STEAL(cgroup->options));
    free(STEAL(cgroup->path));
}

static bool is_hierarchy(const struct cgroup *cgroup, const char *controllers)
{
    if (!cgroup->options || !*controllers)
        return !cgroup->options && !*controllers;
    AUTO_FREE char *options = xasprintf(",%s,", cgroup->options);
    AUTO_FREE char *first = xasprintf(",%.*s,", (int)strcspn(controllers, ","), controllers);
    return strstr(options, first);
}

/* "ID:CONTROLLERS:PATH" for each hierarchy. */
bool cgroup_holds(const struct cgroup *cgroup, pid_t pid)
{
    AUTO_FREE char *lines = proc_read(pid, "cgroup", MAX_CGROUPS_TEXT, NULL);
    for (char *rest = lines; rest;) {
        char *path = strsep(&rest, "\n");
        strsep(&path, ":");
        const char *controllers = strsep(&path, ":");
        if (path && is_hierarchy(cgroup, controllers))
            return below(path, cgroup->path) && !below(path, "/..");
    }
    return false;
}
