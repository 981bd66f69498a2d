#include "import/folder.h"

#include <dirent.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "import/formats.h"

static bool has_suffix(const char *name, const char *const *suffixes)
{
    for (; name[0] != '.' && *suffixes; suffixes++)
        if (strlen(name) > strlen(*suffixes) &&
            strcasecmp(name + strlen(name) - strlen(*suffixes), *suffixes) == 0)
            return true;
    return false;
}

bool folder_has_peer_suffix(const char *path)
{
    static const char *const suffixes[] = {
        ".dump",    ".dump.gz",    ".json",       ".json.gz",       ".raw", ".raw.gz",
        ".pf2prof", ".pf2prof.gz", ".cpuprofile", ".cpuprofile.gz", NULL};
    return has_suffix(basename(path), suffixes);
}

/* Much else is named .json or .dump, so such a file goes by its content too. */
static bool is_made_by(const char *path, enum file_maker maker)
{
    return folder_has_peer_suffix(path) && formats_find_maker(path) == maker;
}

static bool is_profile(const char *path)
{
    static const char *const suffixes[] = {".rbpf", ".rbpf.gz", ".pb.gz", ".collapsed", NULL};
    return has_suffix(basename(path), suffixes) || is_made_by(path, MADE_BY_PEER);
}

static bool is_passed_over(const char *path)
{
    static const char *const suffixes[] = {".rbpf.old", ".pb",        ".pprof",        ".pprof.gz",
                                           ".folded",   ".folded.gz", ".collapsed.gz", NULL};
    return has_suffix(basename(path), suffixes) || is_made_by(path, MADE_BY_RBPF);
}

/* Returns how many it has visited, or -1 after a failure. */
static int visit_each(const char *path, bool (*is_wanted)(const char *path), path_visitor *visit,
                      void *context, struct error *err)
{
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, versionsort), visited = 0;
    if (count < 0) {
        fail_errno(err, "cannot read %s", path);
        return -1;
    }
    bool ok = true;
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *file =
            xasprintf("%s%s%s", path, text_ends_with(path, "/") ? "" : "/", entries[i]->d_name);
        if (ok && is_wanted(file)) {
            ok = visit(context, file, err);
            visited++;
        }
        free(entries[i]);
    }
    free(entries);
    return ok ? visited : -1;
}

bool folder_each_profile(const char *path, path_visitor *visit, void *context, struct error *err)
{
    int count = visit_each(path, is_profile, visit, context, err);
    return count > 0 ||
           (count == 0 &&
            fail(err,
                 "%s holds no .rbpf, .pb.gz or .collapsed file, and none of another profiler's",
                 path));
}

bool folder_each_passed_over(const char *path, path_visitor *visit, void *context,
                             struct error *err)
{
    return visit_each(path, is_passed_over, visit, context, err) >= 0;
}
