/* Follows a path that is to be written, one name at a time, refusing other users' links. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"

struct path_walk {
    int directory;
    char *name;        /* in `directory` */
    struct stat found; /* st_mode is 0 if `name` does not exist; a link only in /proc */
    char *rest;
};

/* Ends with the directory and the name that `path` leads to. Call path_walk_deinit() even on
 * failure. */
bool path_walk_init(struct path_walk *walk, const char *path, struct error *err);
void path_walk_deinit(struct path_walk *walk);

/* Root, rbpf's own user, or the one who ran sudo. */
bool is_trusted_owner(uid_t owner);
