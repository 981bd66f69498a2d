#include "gate/artifacts.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/fsuid.h>

#include "base/user.h"
#include "store/writer.h"

#define RUN_FORMAT "run-%04zu.rbpf"
#define RUN_PATTERN "run-[0-9][0-9][0-9][0-9].rbpf"

/* Makes its parents too. -1 on failure. */
static int open_folder(const char *path, struct error *err)
{
    for (const char *end = path; *end && (end = strchr(end + 1, '/'));) {
        AUTO_FREE char *parent = xstrndup(path, (size_t)(end - path));
        if (access(parent, F_OK) == 0)
            continue;
        AUTO_CLOSE int fd = output_open_folder(parent, 0777, err);
        if (fd < 0)
            return -1;
    }
    return output_open_folder(path, 0777, err);
}

static bool prepare_side(const char *folder, enum side side, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, side_name(side));
    int fd = output_open_folder(path, 0777, err);
    if (fd < 0)
        return false;
    DIR *listing = fdopendir(fd);
    if (!listing) {
        fail_errno(err, "cannot read %s", path);
        close(fd);
        return false;
    }
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(listing));)
        if (fnmatch(RUN_PATTERN, entry->d_name, 0) == 0 &&
            unlinkat(dirfd(listing), entry->d_name, 0))
            ok = fail_errno(err, "cannot remove the earlier %s/%s", path, entry->d_name);
    closedir(listing);
    return ok;
}

/* If this check fails, an earlier one's verdict must not be taken for its own. */
static bool remove_outcome(const char *folder, struct error *err)
{
    AUTO_CLOSE int fd = open_folder(folder, err);
    if (fd < 0)
        return false;
    for (const struct outcome_format *format = outcome_formats; format->name; format++)
        if (format->artifact && unlinkat(fd, format->artifact, 0) != 0 && errno != ENOENT)
            return fail_errno(err, "cannot remove the earlier %s/%s", folder, format->artifact);
    return true;
}

/* Under sudo it acts as the user, who so cannot have root delete what they may not. */
bool artifacts_prepare(const char *folder, struct error *err)
{
    struct user user = invoking_user();
    if (user.through_sudo) {
        setfsgid(user.gid);
        setfsuid(user.uid);
    }
    bool ok = remove_outcome(folder, err) && prepare_side(folder, BASE, err) &&
              prepare_side(folder, HEAD, err);
    setfsuid(geteuid());
    setfsgid(getegid());
    return ok;
}

bool artifacts_keep_run(const char *folder, enum side side, size_t number,
                        const struct profile *profile, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/%s/" RUN_FORMAT, folder, side_name(side), number);
    CLEANUP(output_deinit) struct output output = {0};
    return output_open(&output, path, err) &&
           (store_write(fileno(output.file), profile, err) ||
            fail_within(err, "cannot write %s", path)) &&
           output_finish(&output, err);
}

bool artifacts_keep_outcome(const char *folder, const struct gate *gate, struct error *err)
{
    for (const struct outcome_format *format = outcome_formats; format->name; format++) {
        if (!format->artifact || (format->needs_base && !outcome_has_base(&gate->outcome)))
            continue;
        AUTO_FREE char *path = xasprintf("%s/%s", folder, format->artifact);
        CLEANUP(output_deinit) struct output output = {0};
        if (!output_open(&output, path, err) || !gate_write(gate, format, &output, err))
            return false;
    }
    return true;
}
