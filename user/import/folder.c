#include "import/folder.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "import/load.h"

static int is_profile(const struct dirent *entry)
{
    static const char *const suffixes[] = {".rbpf", ".rbpf.gz", ".pb.gz", ".collapsed"};
    for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
        if (entry->d_name[0] != '.' && text_ends_with(entry->d_name, suffixes[i]))
            return true;
    return false;
}

static bool is_bounded(struct time_window window)
{
    return window.since_ns || window.until_ns;
}

static bool check_window(const char *path, struct time_window window, bool *inside,
                         struct error *err)
{
    uint64_t start, end;
    if (!store_read_times(path, &start, &end, err))
        return false;
    *inside = end >= window.since_ns && (!window.until_ns || start < window.until_ns);
    return start || !is_bounded(window) ||
           fail(err, "%s does not say when it was recorded, which --since and --until need", path);
}

struct loading {
    struct profile *profile;
    struct time_window window;
};

/* The agent may be writing or deleting a file at this moment, so each is tried before it counts. */
static bool load_entry(void *context, const char *path, struct error *err)
{
    const struct loading *loading = context;
    struct profile *profile = loading->profile;
    struct stat status;
    bool inside;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return true;
    if (check_window(path, loading->window, &inside, err))
        return !inside || store_load(profile, path, err);
    message("%s. Going on without it", err->message);
    profile_note(profile, "%s was left out: it could not be read", path);
    return true;
}

bool store_each_in_folder(const char *path, store_visitor *visit, void *context, struct error *err)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_profile, versionsort);
    if (count < 0)
        return fail_errno(err, "cannot read %s", path);
    bool ok = count > 0 || fail(err, "%s holds no .rbpf, .pb.gz or .collapsed file", path);
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *file =
            xasprintf("%s%s%s", path, text_ends_with(path, "/") ? "" : "/", entries[i]->d_name);
        ok = ok && visit(context, file, err);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

bool store_load_path(struct profile *profile, const char *path, struct time_window window,
                     struct error *err)
{
    struct stat status;
    bool known = stat(path, &status) == 0;
    if (known && S_ISDIR(status.st_mode))
        return store_each_in_folder(path, load_entry, &(struct loading){profile, window}, err);
    /* A pipe can be read only once. */
    bool inside = true;
    if (known && S_ISREG(status.st_mode) && is_bounded(window) &&
        !check_window(path, window, &inside, err))
        return false;
    return !inside || store_load(profile, path, err);
}
