/* One profile file in memory: rbpf's own or another profiler's, told apart by content. */
#pragma once

#include "profile/profile.h"

enum file_kind {
    FILE_RECORDING, /* as record or the agent wrote it */
    FILE_EXPORT,    /* in rbpf's format, made from other files */
    FILE_FOREIGN,
};

struct profile_file {
    const char *name; /* for messages */
    enum file_kind kind;
    struct profile profile; /* it has at least one part */
    uint64_t count;         /* of all its samples */
    uint64_t digest;        /* the same for a copy of it */
    char *damage;           /* NULL, or a sentence on where it is cut off or damaged */
};

/* Call profile_file_deinit() after a failure too. The path "-" is stdin. */
bool profile_file_read(struct profile_file *file, const char *path, struct error *err);

/* The same, from the start of `fd` if it can seek. */
bool profile_file_read_fd(struct profile_file *file, int fd, const char *name, struct error *err);

void profile_file_deinit(struct profile_file *file);

/*
 * Adds the file to `profile`, which is fresh but for notes or holds the files added before. The
 * file's own profile is of no use afterwards, and after a failure neither is `profile`.
 */
bool profile_file_merge(struct profile *profile, struct profile_file *file, struct error *err);

/* Says something of the files on stderr, and keeps it as a note for every format that has notes. */
__attribute__((format(printf, 2, 3))) void import_warn(struct profile *profile, const char *format,
                                                       ...);
