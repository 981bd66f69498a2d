/* An ELF file's symbol tables, read into memory for as long as they are needed. */
#pragma once

#include "elf/file.h"

struct elf_symtab {
    Elf64_Sym *symbols;
    size_t count;
    char *names;
    size_t names_size;
};

/* `type` is SHT_SYMTAB or SHT_DYNSYM. A table that is missing or damaged comes out empty. */
void elf_symtab_init(struct elf_symtab *table, const struct elf_file *file, uint32_t type);

/*
 * The fullest table that there is, or an empty one: the .symtab of `debug_file`, which may be NULL;
 * that of `file`; or its .dynsym with the functions that its .gnu_debugdata adds.
 */
void elf_symtab_init_full(struct elf_symtab *table, const struct elf_file *file,
                          const struct elf_file *debug_file);
void elf_symtab_deinit(struct elf_symtab *table);

/* Empty if the symbol's name lies outside the table. */
const char *elf_symtab_name(const struct elf_symtab *table, const Elf64_Sym *symbol);

/* Whether it is a function that the file defines, and has a name. */
bool elf_symtab_is_function(const struct elf_symtab *table, const Elf64_Sym *symbol);

/* A file's symbols, for looking up by name. The full table is read only once a name needs it. */
struct elf_symbols {
    const struct elf_file *file;
    const struct elf_file *debug_file;
    struct elf_symtab dynamic;
    struct elf_symtab full;
    bool full_read;
};

/* `file` must outlive `symbols`. */
void elf_symbols_init(struct elf_symbols *symbols, const struct elf_file *file);
void elf_symbols_deinit(struct elf_symbols *symbols);

/* It may be NULL, and must outlive the searches. What earlier ones found is no longer valid. */
void elf_symbols_use_debug_file(struct elf_symbols *symbols, const struct elf_file *debug_file);

/* A symbol that the file defines, from .dynsym or else the full table; NULL if there is none. */
const Elf64_Sym *elf_symbols_find(struct elf_symbols *symbols, const char *name);

/* The same from .dynsym alone, which is cheap. */
const Elf64_Sym *elf_symbols_find_exported(const struct elf_symbols *symbols, const char *name);

/* Whether the file takes that symbol from a library. */
bool elf_symbols_imports(const struct elf_symbols *symbols, const char *name);

/* The link-time address of a word that ld.so fills with an imported variable's address, or zero. */
uint64_t elf_symbols_import_slot(const struct elf_symbols *symbols, const char *name);
