/* A file of native code, shared by every process that maps it. */
#pragma once

#include "symbols/functions.h"
#include "symbols/interpreter.h"
#include "unwind/pool.h"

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
};

/* Takes over `file`, which may be NULL. Debug files are sought under `root`; nothing big is read.
 */
struct library *library_create(struct elf_file *file, const char *path, int root);
void library_destroy(struct library *library);

/* Reads the symbols and the DWARF that it takes to name an address, which can be slow. */
void library_load(struct library *library, uint64_t address);
bool library_is_loaded(struct library *library, uint64_t address);

/* Whether to look the address up in `source`. */
bool library_wants_source(struct library *library, uint64_t address);
