/*
 * The one way to create an output file.
 *
 * A file is made out of sight, readable by the invoking user alone, and takes its name only when
 * published: until then an earlier file is untouched. A link that another user owns is never
 * followed. Devices, pipes, /dev/stdout and "-" (stdout) are written in place.
 */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "base/error.h"

/* All zeroes is a closed one. */
struct output {
    FILE *file;    /* write to this or to fileno(file), not to both */
    bool in_place; /* if not, it is a new regular file, which can also be read back */
    char *path;
    char *buffer; /* of `file` */
    int directory;
    char *name;      /* in `directory`; NULL once published */
    char *temporary; /* its name meanwhile, if it has one */
};

/* Call it before the work, so that a bad path is found early. */
bool output_open(struct output *output, const char *path, struct error *err);

/*
 * Gives the file its name now, for one that must be readable while it grows. With `keep_old`, an
 * earlier file becomes NAME.old.
 */
bool output_publish(struct output *output, bool keep_old, struct error *err);

/* The same, under another name in the same folder. */
bool output_publish_as(struct output *output, const char *name, struct error *err);

/* Whether a file that was published has since been replaced, moved or deleted. */
bool output_is_displaced(const struct output *output);

/* Goes on in a copy of what has been written to the descriptor, to be published as `path`. */
bool output_move(struct output *output, const char *path, struct error *err);

/* Flushes, publishes if that is still to do, and closes. */
bool output_finish(struct output *output, struct error *err);

/* Closes, discarding a file that was not published. Harmless after output_finish(). */
void output_deinit(struct output *output);

/* Opens a folder for output, by the same rule on links, and makes it if need be. -1 on failure. */
int output_open_folder(const char *path, mode_t mode, struct error *err);
