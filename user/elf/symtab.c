#include "elf/symtab.h"

#include <string.h>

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

static const Elf64_Sym *find_defined(const struct elf_symtab *table, const char *name)
{
    for (size_t i = 0; i < table->count; i++) {
        const Elf64_Sym *symbol = &table->symbols[i];
        if (symbol->st_shndx != SHN_UNDEF && strcmp(elf_symtab_name(table, symbol), name) == 0)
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

const Elf64_Sym *elf_symbols_find_exported(const struct elf_symbols *symbols, const char *name)
{
    return find_defined(&symbols->dynamic, name);
}

const Elf64_Sym *elf_symbols_find(struct elf_symbols *symbols, const char *name)
{
    const Elf64_Sym *exported = elf_symbols_find_exported(symbols, name);
    if (exported)
        return exported;
    if (!symbols->full_read) {
        symbols->full_read = true;
        elf_symtab_init(&symbols->full, symbols->file, SHT_SYMTAB);
    }
    return find_defined(&symbols->full, name);
}
