#include "elf/line_table.h"

#include <dwarf.h>
#include <limits.h>

/* Each byte of the table can be a row, which libdw holds twice while it sorts them. */
#define MEMORY_PER_BYTE 128

struct table {
    struct reader bytes;
    struct reader strings, line_strings;
    size_t offset_size;
    /* libdw joins each file's name to its directory's, and all may share a long one. */
    uint64_t longest_path;
    uint64_t path_count;
};

static size_t read_path(struct table *table, struct reader *from)
{
    size_t length = 0;
    while (length <= PATH_MAX && reader_uint(from, 1))
        length++;
    table->bytes.failed |= from->failed || length > PATH_MAX;
    if (length > table->longest_path)
        table->longest_path = length;
    table->path_count++;
    return length;
}

static void read_path_in(struct table *table, struct reader strings)
{
    reader_seek(&strings, reader_uint(&table->bytes, table->offset_size));
    read_path(table, &strings);
}

/* The forms that DWARF 5 lists for these entries, but for strings in other files. */
static void read_value(struct table *table, uint64_t form)
{
    struct reader *bytes = &table->bytes;
    if (form == DW_FORM_string)
        read_path(table, bytes);
    else if (form == DW_FORM_line_strp || form == DW_FORM_strp)
        read_path_in(table, form == DW_FORM_strp ? table->strings : table->line_strings);
    else if (form == DW_FORM_udata)
        reader_varint(bytes);
    else if (form == DW_FORM_block)
        reader_bytes(bytes, reader_varint(bytes));
    else if (form == DW_FORM_data1 || form == DW_FORM_data2)
        reader_bytes(bytes, form == DW_FORM_data1 ? 1 : 2);
    else if (form == DW_FORM_data4 || form == DW_FORM_data8)
        reader_bytes(bytes, form == DW_FORM_data4 ? 4 : 8);
    else if (form == DW_FORM_data16)
        reader_bytes(bytes, 16);
    else
        bytes->failed = true;
}

/* From DWARF 5 on, the lists of directories and files each begin with the form of an entry. */
static void read_described_list(struct table *table)
{
    uint64_t forms[UINT8_MAX];
    size_t form_count = reader_uint(&table->bytes, 1);
    for (size_t i = 0; i < form_count; i++) {
        reader_varint(&table->bytes); /* what the value means */
        forms[i] = reader_varint(&table->bytes);
    }
    uint64_t count = reader_varint(&table->bytes);
    for (; count && form_count && !table->bytes.failed; count--)
        for (size_t i = 0; i < form_count; i++)
            read_value(table, forms[i]);
}

static void read_plain_lists(struct table *table)
{
    while (read_path(table, &table->bytes))
        continue;
    while (read_path(table, &table->bytes))
        for (int i = 0; i < 3; i++) /* its directory, time and size */
            reader_varint(&table->bytes);
}

static void read_header(struct table *table)
{
    struct reader *bytes = &table->bytes;
    uint64_t version = reader_uint(bytes, 2);
    /* The sizes of addresses, the header's length, and the parameters of special opcodes. */
    reader_bytes(bytes, (version >= 5 ? 2 : 0) + table->offset_size + (version >= 4 ? 5 : 4));
    reader_bytes(bytes, reader_uint(bytes, 1) - 1); /* the lengths of standard opcodes */
    if (version >= 5) {
        read_described_list(table);
        read_described_list(table);
    } else {
        read_plain_lists(table);
    }
}

/* The program can name more files. This counts whatever looks like that instruction. */
static uint64_t count_defined_files(struct reader program)
{
    size_t size = reader_left(&program);
    const uint8_t *bytes = reader_bytes(&program, size);
    uint64_t count = 0;
    for (size_t i = 2; i < size; i++)
        count += bytes[i] == DW_LNE_define_file && bytes[i - 2] == 0;
    return count;
}

uint64_t line_table_memory(Dwarf *dwarf, Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    if (!dwarf_attr(unit, DW_AT_stmt_list, &attribute))
        return 0;
    if (dwarf_formudata(&attribute, &offset) != 0)
        return UINT64_MAX;
    struct reader section = elf_dwarf_section(dwarf, "debug_line");
    reader_seek(&section, offset);
    uint64_t size = reader_uint(&section, 4);
    struct table table = {.strings = elf_dwarf_section(dwarf, "debug_str"),
                          .line_strings = elf_dwarf_section(dwarf, "debug_line_str"),
                          .offset_size = size == UINT32_MAX ? 8 : 4};
    table.bytes = reader_part(&section, size == UINT32_MAX ? reader_uint(&section, 8) : size);

    const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    table.longest_path = directory ? strlen(directory) : 0;
    read_header(&table);
    if (table.bytes.failed)
        return UINT64_MAX;
    table.path_count += count_defined_files(table.bytes);
    return table.bytes.size * MEMORY_PER_BYTE + table.path_count * 2 * table.longest_path;
}
