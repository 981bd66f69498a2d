#include "elf/dwarf.h"

#include "base/text.h"

static bool holds_strings(const char *name)
{
    return text_ends_with(name, "debug_str") || text_ends_with(name, "debug_line_str") ||
           text_ends_with(name, "debug_info");
}

/*
 * libdw 0.188 reads a string up to its NUL, even past the end of its section. This changes only
 * libelf's copy, and in a sound file at most the last attribute of a unit that has no functions.
 */
static void terminate_strings(Elf *elf)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        const char *name = header ? elf_strptr(elf, names, header->sh_name) : NULL;
        Elf_Data *data = name && holds_strings(name) ? elf_getdata(section, NULL) : NULL;
        if (data && data->d_buf && data->d_size)
            ((char *)data->d_buf)[data->d_size - 1] = '\0';
    }
}

Dwarf *elf_file_open_dwarf(struct elf_file *file)
{
    Elf *elf = file ? elf_file_libelf(file) : NULL;
    Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    if (dwarf) /* which has decompressed the sections */
        terminate_strings(elf);
    return dwarf;
}
