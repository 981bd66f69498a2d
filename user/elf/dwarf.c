#include "elf/dwarf.h"

#include <string.h>

/* libdw takes a kilobyte for each, and a file needs only eleven bytes. */
#define MAX_UNITS 250000

/* The older GNU form of compression puts a z before the name. */
static bool is_named(const char *full_name, const char *name)
{
    return full_name && full_name[0] == '.' &&
           strcmp(full_name + (full_name[1] == 'z' ? 2 : 1), name) == 0;
}

/* Returns how many sections of that name have bytes, and gives the last one's. */
static size_t find_section(Dwarf *dwarf, const char *name, Elf_Data *found)
{
    Elf *elf = dwarf_getelf(dwarf);
    size_t names, count = 0;
    *found = (Elf_Data){0};
    if (elf_getshdrstrndx(elf, &names) != 0)
        return 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (!header || !is_named(elf_strptr(elf, names, header->sh_name), name))
            continue;
        const Elf_Data *data = elf_getdata(section, NULL);
        if (data && data->d_buf && data->d_size) {
            *found = *data;
            count++;
        }
    }
    return count;
}

struct reader elf_dwarf_section(Dwarf *dwarf, const char *name)
{
    Elf_Data data;
    find_section(dwarf, name, &data);
    return reader_of(data.d_buf, data.d_size);
}

/*
 * libdw 0.188 reads a string up to its NUL, even past the end of its section. This changes only
 * libelf's copy, and in a sound file at most the last attribute of a unit that has no functions.
 */
static void terminate_strings(Dwarf *dwarf, const char *name)
{
    Elf_Data data;
    if (find_section(dwarf, name, &data))
        ((char *)data.d_buf)[data.d_size - 1] = '\0';
}

/* Of two sections with one name, libdw might read the one that was not checked. */
static bool has_section_twice(Dwarf *dwarf)
{
    static const char *const checked[] = {"debug_info", "debug_line", "debug_line_str", "debug_str",
                                          "debug_str_offsets"};
    Elf_Data data;
    for (size_t i = 0; i < ARRAY_SIZE(checked); i++)
        if (find_section(dwarf, checked[i], &data) > 1)
            return true;
    return false;
}

/* libdw 0.188 reads this section's first word without looking at its size. */
static bool has_cut_string_offsets(Dwarf *dwarf)
{
    Elf_Data data;
    return find_section(dwarf, "debug_str_offsets", &data) && data.d_size < sizeof(uint32_t);
}

static bool has_too_many_units(Dwarf *dwarf)
{
    size_t count = 0;
    Dwarf_Off offset = 0;
    while (count <= MAX_UNITS && dwarf_nextcu(dwarf, offset, &offset, NULL, NULL, NULL, NULL) == 0)
        count++;
    return count > MAX_UNITS;
}

Dwarf *elf_file_open_dwarf(struct elf_file *file)
{
    Elf *elf = file ? elf_file_libelf(file) : NULL;
    if (!elf)
        return NULL;
    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL); /* which decompresses the sections */
    if (!dwarf) {
        elf_file_note_problem(file, "libdw cannot read its DWARF: %s", dwarf_errmsg(-1));
        return NULL;
    }
    terminate_strings(dwarf, "debug_str");
    terminate_strings(dwarf, "debug_line_str");
    terminate_strings(dwarf, "debug_info");
    if (has_section_twice(dwarf))
        elf_file_note_problem(file, "it has a section of DWARF twice");
    else if (has_cut_string_offsets(dwarf))
        elf_file_note_problem(file, "its .debug_str_offsets is cut short");
    else if (has_too_many_units(dwarf))
        elf_file_note_problem(file, "its DWARF has over %d units", MAX_UNITS);
    else
        return dwarf;
    dwarf_end(dwarf);
    return NULL;
}
