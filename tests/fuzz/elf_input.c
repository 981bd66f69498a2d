#include "elf_input.h"

#include "layout/layout.h"
#include "symbols/source.h"

#include <string.h>

#define ADDRESSES 48

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

struct elf_file *fuzz_open_elf(const uint8_t *data, size_t size)
{
    struct error err;
    return elf_file_create_from_bytes(data, size, &err);
}

/* Empty if the choice falls on no section. */
static Elf64_Shdr choose_part(const struct elf_file *file, unsigned seed)
{
    const Elf64_Ehdr *header = elf_file_header(file);
    unsigned choice = seed / 8;
    if (seed % 8 == 0)
        return (Elf64_Shdr){.sh_size = sizeof(*header) + header->e_phnum * sizeof(Elf64_Phdr)};
    if (seed % 8 == 1)
        return (Elf64_Shdr){.sh_offset = header->e_shoff,
                            .sh_size = header->e_shnum * sizeof(Elf64_Shdr)};
    const Elf64_Shdr *section = NULL;
    if (seed % 8 < 5)
        section = elf_file_section(file, choice % 3 ? ".debug_info" : ".debug_abbrev");
    if (!section)
        section = elf_file_section_at_index(file, choice % (header->e_shnum + 1U));
    return section ? *section : (Elf64_Shdr){0};
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    AUTO_ELF_FILE struct elf_file *file = fuzz_open_elf(data, size);
    Elf64_Shdr part = file ? choose_part(file, seed) : (Elf64_Shdr){0};
    if (!part.sh_size || part.sh_offset > size || part.sh_size > size - part.sh_offset)
        return LLVMFuzzerMutate(data, size, max_size);
    LLVMFuzzerMutate(data + part.sh_offset, part.sh_size, part.sh_size);
    return size;
}

/* ASan checks the string as it is copied. */
static void read_text(const char *text)
{
    if (text)
        free(xstrdup(text));
}

static void find_source(struct source *source, uint64_t address)
{
    source_load(source, address);
    if (!source_is_loaded(source, address))
        abort();
    struct source_place places[SOURCE_MAX_DEPTH];
    size_t count = source_find(source, address, places);
    for (size_t i = 0; i < count; i++) {
        read_text(places[i].symbol);
        read_text(places[i].directory);
        read_text(places[i].file);
    }
}

void fuzz_source(struct elf_file *file, struct elf_file *shared)
{
    /* A debug file's .text has no bytes. The seeds' entry point lies in it. */
    const Elf64_Shdr *text = elf_file_section(file, ".text");
    uint64_t start = text ? text->sh_addr : elf_file_header(file)->e_entry;
    uint64_t step = text ? text->sh_size / ADDRESSES + 1 : 4;
    struct source *source = source_create(file, shared);
    for (uint64_t i = 0; source && i < ADDRESSES; i++)
        find_source(source, start + i * step);
    source_destroy(source);
}

void fuzz_layout(const struct layout_sources *sources)
{
    struct error err;
    struct layout layout;
    if (!layout_init(&layout, (struct ruby_version){3, 4, 0}, sources, &err))
        return;
    for (size_t i = 0; i < MEMBER_COUNT; i++)
        if ((uint64_t)layout.members[i].offset + layout.members[i].size > LAYOUT_MAX_STRUCT)
            abort();
}
