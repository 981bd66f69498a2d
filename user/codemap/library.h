/* A file of native code, shared by every process that maps it, and the frames that lie in it. */
#pragma once

#include "profile/profile.h"
#include "symbols/functions.h"
#include "symbols/interpreter.h"
#include "unwind/pool.h"

/* What stands in a profile for one address. */
struct native_location {
    uint64_t function; /* the link-time address of its start */
    uint16_t traits;   /* enum weave_trait */
    uint16_t count;    /* the function, and then those inlined into it */
    uint32_t frames[]; /* `count` frames, then the same again with FRAME_DISPATCH */
};

struct library {
    uint64_t key;
    uint32_t references;
    char *path;
    struct elf_file *file; /* NULL if it could not be read */
    struct elf_file *debug_file;
    struct elf_file *shared_debug_file;

    bool needs_table;
    bool has_table; /* building one was tried; `rows` is empty if that failed */
    struct pool_range rows;
    size_t unplaced_rows; /* the table's size, if the pool had no room for it */

    bool is_vm;
    bool is_loading; /* on another thread, which alone may use the next four members */
    bool is_loaded;
    struct interpreter interpreter;
    struct functions functions;
    struct source *source;
    struct map sites;    /* by link-time address */
    uint32_t generation; /* of the profile that the sites' frames are in */
};

/* Takes over `file`, which may be NULL. Debug files are sought under `root`; nothing big is read.
 */
struct library *library_create(struct elf_file *file, const char *path, int root);
void library_destroy(struct library *library);

/* Reads what library_site() needs for an address and is slow to read. It changes no profile. */
void library_load(struct library *library, uint64_t address);
bool library_is_loaded(struct library *library, uint64_t address);

/* NULL unless library_site() has been asked for it. */
const struct native_location *library_known_site(struct library *library,
                                                 const struct profile *profile, uint64_t address);

/* Valid until the library is destroyed or the profile's tables are restarted. */
const struct native_location *library_site(struct library *library, struct profile *profile,
                                           uint64_t address);
