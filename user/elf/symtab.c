#include "elf/symtab.h"

#include "elf/compression.h"

#include <string.h>

#define MAX_MINI_DEBUG_INFO (64 << 20)

void elf_symtab_init(struct elf_symtab *table, const struct elf_file *file, uint32_t type)
{
    *table = (struct elf_symtab){0};
    const Elf64_Shdr *symbols = elf_file_section_of_type(file, type);
    const Elf64_Shdr *names = symbols ? elf_file_section_at_index(file, symbols->sh_link) : NULL;
    if (!names)
        return;
    table->symbols = elf_file_load(file, symbols->sh_offset, symbols->sh_size);
    table->names = elf_file_load(file, names->sh_offset, names->sh_size);
    if (table->symbols && table->names) {
        table->count = symbols->sh_size / sizeof(Elf64_Sym);
        table->names_size = names->sh_size;
    }
}

/* MiniDebugInfo is an ELF file in xz, whose .symtab has the functions that .dynsym lacks. */
static struct elf_file *open_mini_debug_info(const struct elf_file *file)
{
    size_t size;
    AUTO_FREE void *section = elf_file_load_section(file, ".gnu_debugdata", &size);
    if (!section)
        return NULL;
    struct error err;
    AUTO_FREE void *image = decompress_xz(section, &size, MAX_MINI_DEBUG_INFO);
    struct elf_file *mini = image ? elf_file_create_from_bytes(image, size, &err) : NULL;
    if (!image)
        elf_file_note_problem(file, "its .gnu_debugdata is damaged, or over %d MiB",
                              MAX_MINI_DEBUG_INFO >> 20);
    else if (!mini)
        elf_file_note_problem(file, "its .gnu_debugdata cannot be used: %s", err.message);
    return mini;
}

/* The names keep the NUL that follows each table's. */
static void append(struct elf_symtab *table, const struct elf_symtab *more)
{
    if (!more->count)
        return;
    size_t shift = table->names_size + 1;
    table->names = xreallocarray(table->names, shift + more->names_size + 1, 1);
    table->names[table->names_size] = '\0';
    memcpy(table->names + shift, more->names, more->names_size + 1);
    for (size_t i = 0; i < table->count; i++)
        if (table->symbols[i].st_name > table->names_size)
            table->symbols[i].st_name = (uint32_t)table->names_size;
    table->names_size = shift + more->names_size;

    table->symbols = xreallocarray(table->symbols, table->count + more->count, sizeof(Elf64_Sym));
    for (size_t i = 0; i < more->count; i++) {
        Elf64_Sym symbol = more->symbols[i];
        symbol.st_name += (uint32_t)shift;
        if (more->symbols[i].st_name < more->names_size)
            table->symbols[table->count++] = symbol;
    }
}

/* A table that names no function is passed over. */
static bool read_symtab(struct elf_symtab *table, const struct elf_file *file)
{
    if (!file)
        return false;
    elf_symtab_init(table, file, SHT_SYMTAB);
    for (size_t i = 0; i < table->count; i++)
        if (elf_symtab_is_function(table, &table->symbols[i]))
            return true;
    elf_symtab_deinit(table);
    return false;
}

/* A .symtab holds all that .dynsym does. */
void elf_symtab_init_full(struct elf_symtab *table, const struct elf_file *file,
                          const struct elf_file *debug_file)
{
    if (read_symtab(table, debug_file) || read_symtab(table, file))
        return;
    elf_symtab_init(table, file, SHT_DYNSYM);
    AUTO_ELF_FILE struct elf_file *mini = open_mini_debug_info(file);
    CLEANUP(elf_symtab_deinit) struct elf_symtab functions = {0};
    if (read_symtab(&functions, mini))
        append(table, &functions);
    else if (elf_file_problem(mini))
        elf_file_note_problem(file, "its .gnu_debugdata cannot be used: %s",
                              elf_file_problem(mini));
}

void elf_symtab_deinit(struct elf_symtab *table)
{
    free(table->symbols);
    free(table->names);
    *table = (struct elf_symtab){0};
}

const char *elf_symtab_name(const struct elf_symtab *table, const Elf64_Sym *symbol)
{
    return symbol->st_name < table->names_size ? table->names + symbol->st_name : "";
}

bool elf_symtab_is_function(const struct elf_symtab *table, const Elf64_Sym *symbol)
{
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    return (type == STT_FUNC || type == STT_GNU_IFUNC) && symbol->st_shndx != SHN_UNDEF &&
           elf_symtab_name(table, symbol)[0];
}

static const Elf64_Sym *find(const struct elf_symtab *table, const char *name, bool defined)
{
    for (size_t i = 0; i < table->count; i++) {
        const Elf64_Sym *symbol = &table->symbols[i];
        if ((symbol->st_shndx != SHN_UNDEF) == defined &&
            strcmp(elf_symtab_name(table, symbol), name) == 0)
            return symbol;
    }
    return NULL;
}

void elf_symbols_init(struct elf_symbols *symbols, const struct elf_file *file)
{
    *symbols = (struct elf_symbols){.file = file};
    elf_symtab_init(&symbols->dynamic, file, SHT_DYNSYM);
}

void elf_symbols_deinit(struct elf_symbols *symbols)
{
    elf_symtab_deinit(&symbols->dynamic);
    elf_symtab_deinit(&symbols->full);
}

void elf_symbols_use_debug_file(struct elf_symbols *symbols, const struct elf_file *debug_file)
{
    elf_symtab_deinit(&symbols->full);
    symbols->full_read = false;
    symbols->debug_file = debug_file;
}

const Elf64_Sym *elf_symbols_find_exported(const struct elf_symbols *symbols, const char *name)
{
    return find(&symbols->dynamic, name, true);
}

const Elf64_Sym *elf_symbols_find(struct elf_symbols *symbols, const char *name)
{
    const Elf64_Sym *exported = elf_symbols_find_exported(symbols, name);
    if (exported)
        return exported;
    if (!symbols->full_read) {
        symbols->full_read = true;
        elf_symtab_init_full(&symbols->full, symbols->file, symbols->debug_file);
    }
    return find(&symbols->full, name, true);
}

bool elf_symbols_imports(const struct elf_symbols *symbols, const char *name)
{
    return find(&symbols->dynamic, name, false);
}

uint64_t elf_symbols_import_slot(const struct elf_symbols *symbols, const char *name)
{
    const struct elf_symtab *table = &symbols->dynamic;
    size_t size;
    AUTO_FREE Elf64_Rela *relocations = elf_file_load_section(symbols->file, ".rela.dyn", &size);
    for (size_t i = 0; relocations && i < size / sizeof(*relocations); i++) {
        size_t index = ELF64_R_SYM(relocations[i].r_info);
        if (index && index < table->count && !relocations[i].r_addend &&
            table->symbols[index].st_shndx == SHN_UNDEF &&
            strcmp(elf_symtab_name(table, &table->symbols[index]), name) == 0)
            return relocations[i].r_offset;
    }
    return 0;
}
