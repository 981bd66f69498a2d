/* Turns what a framework's marker found into the text of an endpoint, job, test, query or require.
 */
#pragma once

#include "naming/values.h"

enum work_outcome {
    WORK_FOUND,
    WORK_NOT_MARKED, /* the frame turns out to tell nothing, and any marker around it holds */
    WORK_UNREADABLE,
};

/* With WORK_FOUND, `*text` is set, to free(). A query has no literals by then. */
enum work_outcome work_text(const struct finding *finding, char **text);

/* Whether the text is a path from the folder of the file that called the marker. */
bool work_is_relative(const struct framework_marker *marker);

/* Where such a path leads, as far as the names tell; to free(). */
char *work_resolve(const char *caller, const char *path);
