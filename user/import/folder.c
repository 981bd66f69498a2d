#include "import/folder.h"

#include <dirent.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

static bool has_suffix(const struct dirent *entry, const char *const *suffixes)
{
    const char *name = entry->d_name;
    for (; name[0] != '.' && *suffixes; suffixes++)
        if (strlen(name) > strlen(*suffixes) &&
            strcasecmp(name + strlen(name) - strlen(*suffixes), *suffixes) == 0)
            return true;
    return false;
}

static int is_profile(const struct dirent *entry)
{
    static const char *const suffixes[] = {".rbpf", ".rbpf.gz", ".pb.gz", ".collapsed", NULL};
    return has_suffix(entry, suffixes);
}

static int is_passed_over(const struct dirent *entry)
{
    static const char *const suffixes[] = {".rbpf.old", ".pb",        ".pprof",        ".pprof.gz",
                                           ".folded",   ".folded.gz", ".collapsed.gz", NULL};
    return has_suffix(entry, suffixes);
}

/* Returns how many it has visited, or -1 after a failure. */
static int visit_each(const char *path, int (*is_wanted)(const struct dirent *),
                      path_visitor *visit, void *context, struct error *err)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_wanted, versionsort);
    if (count < 0) {
        fail_errno(err, "cannot read %s", path);
        return -1;
    }
    bool ok = true;
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *file =
            xasprintf("%s%s%s", path, text_ends_with(path, "/") ? "" : "/", entries[i]->d_name);
        ok = ok && visit(context, file, err);
        free(entries[i]);
    }
    free(entries);
    return ok ? count : -1;
}

bool folder_each_profile(const char *path, path_visitor *visit, void *context, struct error *err)
{
    int count = visit_each(path, is_profile, visit, context, err);
    return count > 0 ||
           (count == 0 && fail(err, "%s holds no .rbpf, .pb.gz or .collapsed file", path));
}

bool folder_each_passed_over(const char *path, path_visitor *visit, void *context,
                             struct error *err)
{
    return visit_each(path, is_passed_over, visit, context, err) >= 0;
}
