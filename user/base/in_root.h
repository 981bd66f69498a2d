/* Opens files under a root folder that nobody vouches for, such as a container's. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* Opens with O_PATH; or gives -1, with errno. No link or ".." leads out of `root`. */
int find_in_root(int root, const char *path);

/* What find_in_root() does where openat2() is refused. */
int walk_in_root(int root, const char *path);

/* As find_in_root(), but for reading. It must be a regular file. */
int open_in_root(int root, const char *path, struct error *err);

/* At most the first `limit` bytes of such a file, with a NUL after them, to free(); or NULL. */
char *read_in_root(int root, const char *path, size_t limit);
