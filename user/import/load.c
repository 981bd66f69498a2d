#include "import/load.h"

#include "import/features.h"
#include "import/file.h"

/* Only by its start, since two runs of a short program may well have the same samples. */
static bool holds_recording(const struct profile *profile, const struct profile *file)
{
    vec_for_each (part, &profile->parts)
        if (part->identity == file->start_unix_ns)
            return true;
    return false;
}

static bool add(struct profile *profile, struct profile_file *file, struct error *err)
{
    if (file->damage)
        import_warn(profile, "%s", file->damage);
    if (holds_recording(profile, &file->profile))
        import_warn(profile, "%s is from the same recording as a file before it; both are counted",
                    file->name);
    if (!profile_file_merge(profile, file, err))
        return false;
    join_features_with_paths(profile);
    return true;
}

bool import_fd(struct profile *profile, int fd, const char *name, struct error *err)
{
    CLEANUP(profile_file_deinit) struct profile_file file;
    return profile_file_read_fd(&file, fd, name, err) && add(profile, &file, err);
}

bool import_file(struct profile *profile, const char *path, struct error *err)
{
    CLEANUP(profile_file_deinit) struct profile_file file;
    return profile_file_read(&file, path, err) && add(profile, &file, err);
}
