/* Loads single profile files, with no choosing among them. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/*
 * Each adds the file to `profile`, which is either fresh from profile_init() or holds the files
 * loaded before. A file that is cut off or damaged part way gives what comes before that point,
 * a note, and the reason "file_damaged". After a failure, `profile` is good only for
 * profile_deinit().
 */
bool import_file(struct profile *profile, const char *path, struct error *err);

/* Reads from the start of `fd`, if it can seek. `name` is for messages. */
bool import_fd(struct profile *profile, int fd, const char *name, struct error *err);
