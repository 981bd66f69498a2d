/* The source file behind a path in a profile, which may have moved, changed or gone since. */
#pragma once

#include "analysis/view.h"

#define SOURCE_MAX_SIZE (16U << 20)

/* A line with a `def`. */
struct source_definition {
    uint64_t name; /* a hash */
    uint32_t line;
};

struct source_file {
    char *path; /* where it was found */
    uint64_t modified_unix_ns;
    VEC(char *) lines; /* line 1 is item 0; without their ends */
    char *text;
    VEC(struct source_definition) definitions; /* by name, then by line */
};

/*
 * Looks for the end of `path` under each of `folders`, longest first, and at `path` itself. The
 * path is not trusted: only regular files are opened, and only with the caller's own rights.
 */
bool source_file_open(struct source_file *source, const char *path, const text_list *folders,
                      struct error *err);
void source_file_deinit(struct source_file *source);

/* The line with the `def` of a method such as Foo#bar that is nearest to `near`, or 0. */
uint32_t source_find_definition(const struct source_file *source, const char *method, int32_t near);

/* The line with the `end` of what begins on `line`, going by indentation, or 0. */
uint32_t source_find_end(const struct source_file *source, uint32_t line);
