#include "elf/dwarf.h"

#include "base/reader.h"
#include "base/text.h"

#include <dwarf.h>

/* libdw takes a kilobyte for each, and a file needs only eleven bytes. */
#define MAX_UNITS 250000

/*
 * The bytes of the next section after `*section` whose name ends in `suffix`, or NULL. A file may
 * have several, compressed or not, and libdw's choice among them is its own.
 */
static Elf_Data *next_section(Elf *elf, Elf_Scn **section, const char *suffix)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    while ((*section = elf_nextscn(elf, *section))) {
        const Elf64_Shdr *header = elf64_getshdr(*section);
        const char *name = header ? elf_strptr(elf, names, header->sh_name) : NULL;
        Elf_Data *data = name && text_ends_with(name, suffix) ? elf_getdata(*section, NULL) : NULL;
        if (data && data->d_buf && data->d_size)
            return data;
    }
    return NULL;
}

/*
 * libdw 0.188 reads a string up to its NUL, even past the end of its section. This changes only
 * libelf's copy, and in a sound file at most the last attribute of a unit that has no functions.
 */
static void terminate_strings(Elf *elf, const char *suffix)
{
    Elf_Scn *section = NULL;
    for (Elf_Data *data; (data = next_section(elf, &section, suffix));)
        ((char *)data->d_buf)[data->d_size - 1] = '\0';
}

/* libdw 0.188 reads this section's first word without looking at its size. */
static bool has_cut_string_offsets(Elf *elf)
{
    Elf_Scn *section = NULL;
    for (Elf_Data *data; (data = next_section(elf, &section, "debug_str_offsets"));)
        if (data->d_size < sizeof(uint32_t))
            return true;
    return false;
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
    terminate_strings(elf, "debug_str");
    terminate_strings(elf, "debug_line_str");
    terminate_strings(elf, "debug_info");
    if (has_cut_string_offsets(elf))
        elf_file_note_problem(file, "its .debug_str_offsets is cut short");
    else if (has_too_many_units(dwarf))
        elf_file_note_problem(file, "its DWARF has over %d units", MAX_UNITS);
    else
        return dwarf;
    dwarf_end(dwarf);
    return NULL;
}

uint64_t elf_line_table_size(Dwarf *dwarf, Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0)
        return 0;
    uint64_t largest = 0;
    Elf_Scn *section = NULL;
    for (Elf_Data *data; (data = next_section(dwarf_getelf(dwarf), &section, "debug_line"));) {
        struct reader table = reader_of(data->d_buf, data->d_size);
        reader_seek(&table, offset);
        uint64_t size = reader_uint(&table, 4);
        if (size == UINT32_MAX)
            size = reader_uint(&table, 8);
        if (size <= reader_left(&table) && size > largest)
            largest = size;
    }
    return largest;
}
