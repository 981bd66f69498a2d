/* Which function of an ELF file an address is in. Each table is read when it is first needed. */
#pragma once

#include "elf/file.h"
#include "symbols/spans.h"

struct function {
    uint64_t start;
    uint64_t size;      /* 0 if neither a symbol nor .eh_frame knows it; `start` is the address */
    const char *symbol; /* NULL if it has none; lives as long as the `struct functions` */
};

/* All zeroes but for the files, which must outlive it, is a new one. */
struct functions {
    const struct elf_file *file;
    const struct elf_file *debug_file; /* or NULL */

    bool has_symbols;
    span_list symbols; /* to offsets in `names` */
    char *names;
    bool has_extents;
    span_list extents;
};

void functions_deinit(struct functions *functions);

/* A symbol is given only if it covers the address: a nameless function stays nameless. */
struct function functions_find(struct functions *functions, uint64_t address);
