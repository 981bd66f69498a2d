/* The folders to which an application's paths are relative. Each ends in a slash. */
#pragma once

#include "profile/profile.h"

typedef VEC(const char *) text_list;

/* All zeroes is none. */
typedef VEC(char *) root_list;

void root_list_deinit(root_list *roots);

/* `files` are the absolute paths of the application's sampled files. */

/*
 * Those that the processes had, so that a path reads the same whatever else was sampled. For other
 * files, as in an older profile, the layout of a Rails application tells; and last the next.
 */
root_list roots_of_profile(const struct profile *profile, const text_list *files);

/* The one folder that holds them all. */
root_list roots_in_common(const text_list *files);

/* The first that holds `path`, or NULL. */
const char *roots_find(const root_list *roots, const char *path);

/* Such as /usr/local/bin/bundle, which lies elsewhere, and is in every stack. */
bool path_is_launcher(const char *path);
