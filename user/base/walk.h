/* Follows a path that is to be written, one name at a time, refusing other users' links. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"

struct walk {
    int directory;
    char *name;        /* in `directory` */
    struct stat found; /* st_mode is 0 if `name` does not exist; a link only in /proc */
    char *rest;
};

/* Ends with the directory and the name that `path` leads to. Call walk_deinit() even on failure. */
bool walk_init(struct walk *walk, const char *path, struct error *err);
void walk_deinit(struct walk *walk);

/* Root, rbpf's own user, or the one who ran sudo. */
bool is_trusted_owner(uid_t owner);
