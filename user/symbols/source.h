/* Files, lines and inlined functions from DWARF, read one compilation unit at a time. */
#pragma once

#include "elf/file.h"

#define SOURCE_MAX_DEPTH 32

/* NULL and 0 are "unknown". */
struct source_place {
    const char *symbol;
    const char *directory; /* what a relative `file` starts from */
    const char *file;
    uint32_t line;
};

struct source;

/*
 * NULL if `file` has no DWARF; nothing is read yet. `shared`, which may be NULL, holds the DWARF
 * that dwz moved out of it. Both must outlive the result.
 */
struct source *source_create(struct elf_file *file, struct elf_file *shared);
void source_destroy(struct source *source);

/* Reading a unit is the slow part of source_find(). These do it beforehand, and tell if it is done.
 */
void source_load(struct source *source, uint64_t address);
bool source_is_loaded(const struct source *source, uint64_t address);

/*
 * Gives the function at `address` and then each one inlined into it, and returns their number. The
 * strings live as long as `source`. What had to be left out is a problem of `file` or `shared`.
 */
size_t source_find(struct source *source, uint64_t address,
                   struct source_place places[SOURCE_MAX_DEPTH]);

/* Whether any unit has that address. As a rule this reads none of them. */
bool source_covers(struct source *source, uint64_t address);
