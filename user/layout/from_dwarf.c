#include "layout/from_dwarf.h"

#include <bpf/btf.h>
#include <dwarf.h>
#include <gelf.h>
#include <string.h>

#include "base/reader.h"
#include "base/text.h"
#include "base/vec.h"
#include "elf/cpu_limit.h"
#include "elf/debug_file.h"
#include "elf/dwarf.h"
#include "layout/lookup.h"

/* Bounds on DWARF that nests or refers in circles. Ruby's needs a tenth of each. */
#define MAX_DEPTH 64
#define MAX_ENTRIES 2000000

struct converter {
    struct btf *btf;
    size_t entries_left;
    struct cpu_limit limit;
};

struct field {
    const char *name;
    int type;
    uint32_t bit_offset;
    uint32_t bits;
};

static bool number_of(Dwarf_Die *die, unsigned name, Dwarf_Word *value)
{
    Dwarf_Attribute attribute;
    return dwarf_attr(die, name, &attribute) && dwarf_formudata(&attribute, value) == 0;
}

static bool referent_of(Dwarf_Die *die, unsigned name, Dwarf_Die *referent)
{
    Dwarf_Attribute attribute;
    return dwarf_attr(die, name, &attribute) && dwarf_formref_die(&attribute, referent);
}

static bool first_child(Dwarf_Die *parent, Dwarf_Die *child)
{
    return dwarf_child(parent, child) == 0;
}

/* Counts one more entry. Once false, it stays false. */
static bool may_go_on(struct converter *converter)
{
    if (!converter->entries_left || !cpu_limit_allows(&converter->limit))
        return false;
    converter->entries_left--;
    return true;
}

static bool next_sibling(struct converter *converter, Dwarf_Die *die)
{
    return may_go_on(converter) && dwarf_siblingof(die, die) == 0;
}

/* Only sizes matter: whatever is not a struct or a union becomes a number or an array of bytes. */
static int add_opaque(struct btf *btf, Dwarf_Word size)
{
    if (size == 1 || size == 2 || size == 4 || size == 8)
        return btf__add_int(btf, "number", size, 0);
    int byte = btf__add_int(btf, "byte", 1, 0);
    return btf__add_array(btf, byte, byte, (uint32_t)size);
}

static void locate_field(Dwarf_Die *member, struct field *field)
{
    Dwarf_Word bytes = 0, bits = 0, bit_offset = 0, from_top = 0, unit = 0;
    number_of(member, DW_AT_data_member_location, &bytes);
    number_of(member, DW_AT_bit_size, &bits);
    number_of(member, DW_AT_data_bit_offset, &bit_offset);
    /* Before DWARF 5, compilers count a bit field from the top of its storage unit. */
    if (number_of(member, DW_AT_bit_offset, &from_top) && number_of(member, DW_AT_byte_size, &unit))
        bit_offset = 8 * unit - from_top - bits;
    field->bit_offset = (uint32_t)(8 * bytes + bit_offset);
    field->bits = (uint32_t)bits;
}

/* Returns the new type's id, or a negative number. */
// NOLINTNEXTLINE(misc-no-recursion): types nest, to at most MAX_DEPTH
static int add_type(struct converter *converter, Dwarf_Die *die, const char *name, unsigned depth)
{
    Dwarf_Word size = 0;
    if (depth > MAX_DEPTH || dwarf_peel_type(die, die) != 0)
        return -1;
    dwarf_aggregate_size(die, &size);
    int tag = dwarf_tag(die);
    if (tag != DW_TAG_structure_type && tag != DW_TAG_union_type)
        return add_opaque(converter->btf, size);

    /* BTF wants a struct's fields straight after it, so their types come first. */
    VEC(struct field) fields = {0};
    Dwarf_Die member, type;
    for (bool more = first_child(die, &member); more; more = next_sibling(converter, &member)) {
        if (dwarf_tag(&member) != DW_TAG_member || !referent_of(&member, DW_AT_type, &type) ||
            !may_go_on(converter))
            continue;
        struct field field = {.name = dwarf_diename(&member)};
        field.type = add_type(converter, &type, NULL, depth + 1);
        locate_field(&member, &field);
        if (field.type > 0)
            vec_push(&fields, field);
    }
    int id = tag == DW_TAG_union_type ? btf__add_union(converter->btf, name, (uint32_t)size)
                                      : btf__add_struct(converter->btf, name, (uint32_t)size);
    vec_for_each (field, &fields)
        btf__add_field(converter->btf, field->name, field->type, field->bit_offset, field->bits);
    vec_deinit(&fields);
    return id;
}

static void add_constants(struct converter *converter, Dwarf_Die *enumeration)
{
    Dwarf_Die item;
    for (bool more = first_child(enumeration, &item); more; more = next_sibling(converter, &item)) {
        Dwarf_Word value;
        const char *name = dwarf_diename(&item);
        if (constant_is_wanted(name) && number_of(&item, DW_AT_const_value, &value) &&
            btf__add_enum(converter->btf, NULL, 4) > 0)
            btf__add_enum_value(converter->btf, name, (int64_t)value);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): dwz moves types into imported units, to at most MAX_DEPTH
static void add_unit(struct converter *converter, Dwarf_Die *unit, unsigned depth)
{
    Dwarf_Die die;
    for (bool more = first_child(unit, &die); more; more = next_sibling(converter, &die)) {
        int tag = dwarf_tag(&die);
        Dwarf_Die inner = die;
        if (tag == DW_TAG_structure_type) {
            const char *name = dwarf_diename(&die);
            if (name && member_is_wanted(name, true) && dwarf_haschildren(&die) > 0)
                add_type(converter, &inner, name, 0);
        } else if (tag == DW_TAG_enumeration_type) {
            add_constants(converter, &die);
        } else if (tag == DW_TAG_imported_unit && depth < MAX_DEPTH && may_go_on(converter) &&
                   referent_of(&die, DW_AT_import, &inner)) {
            add_unit(converter, &inner, depth + 1);
        }
    }
}

/* The collector and the symbol table keep their types to themselves. */
static bool is_wanted_unit(Dwarf_Die *unit)
{
    const char *path = dwarf_diename(unit), *name = path ? basename(path) : NULL;
    return text_equal(name, "vm.c") || text_equal(name, "gc.c") || text_equal(name, "symbol.c");
}

static Elf_Data *abbreviations_of(Elf *elf)
{
    size_t names;
    GElf_Shdr header;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            !text_equal(elf_strptr(elf, names, header.sh_name), ".debug_abbrev"))
            continue;
        if (header.sh_flags & SHF_COMPRESSED)
            elf_compress(section, 0, 0);
        return elf_getdata(section, NULL);
    }
    return NULL;
}

/*
 * Some builds have DWARF for the JIT's Rust code alone, and libdw would spend 50 ms inflating it.
 * The VM's structs have bit fields and Rust has none, which the small table of abbreviations shows.
 */
static bool describes_bit_fields(Elf *elf)
{
    const Elf_Data *data = abbreviations_of(elf);
    struct reader reader =
        data && data->d_buf ? reader_of(data->d_buf, data->d_size) : (struct reader){0};
    while (reader_left(&reader)) {
        if (!reader_varint(&reader)) /* a code, or the end of one unit's table */
            continue;
        reader_varint(&reader);  /* the tag */
        reader_uint(&reader, 1); /* whether it has children */
        for (uint64_t attribute = 1; attribute;) {
            attribute = reader_varint(&reader);
            if (attribute == DW_AT_bit_size)
                return true;
            if (reader_varint(&reader) == DW_FORM_implicit_const)
                reader_varint(&reader);
        }
    }
    return false;
}

struct btf *btf_from_dwarf(struct elf_file *file, int root)
{
    Elf *elf = elf_file_section(file, ".debug_info") ? elf_file_libelf(file) : NULL;
    Dwarf *dwarf = elf && describes_bit_fields(elf) ? elf_file_open_dwarf(file) : NULL;
    if (!dwarf)
        return NULL;
    /* Debian's debug packages keep what their files have in common in one more. */
    AUTO_ELF_FILE struct elf_file *shared_file = elf_find_shared_debug_file(file, root);
    Dwarf *shared = elf_file_open_dwarf(shared_file);
    if (shared)
        dwarf_setalt(dwarf, shared);

    struct converter converter = {.entries_left = MAX_ENTRIES,
                                  .limit = cpu_limit_start(DWARF_CPU_LIMIT_NS)};
    Dwarf_CU *cursor = NULL;
    Dwarf_Die unit;
    while (may_go_on(&converter) &&
           dwarf_get_units(dwarf, cursor, &cursor, NULL, NULL, &unit, NULL) == 0) {
        if (!is_wanted_unit(&unit))
            continue;
        if (!converter.btf)
            converter.btf = btf__new_empty();
        if (converter.btf)
            add_unit(&converter, &unit, 0);
    }
    dwarf_end(dwarf);
    dwarf_end(shared);
    if (may_go_on(&converter))
        return converter.btf;
    btf__free(converter.btf);
    return NULL;
}
