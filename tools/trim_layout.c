/*
 * Prints what rbpf needs of a Ruby's types as C, from which the build makes trimmed BTF. Its
 * argument is an ELF file whose DWARF describes them.
 */
#include <bpf/btf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "layout/from_dwarf.h"
#include "layout/lookup.h"

struct printer {
    const struct btf *btf;
    const char *path; /* of the struct or union being printed */
    int indent;
    uint32_t start; /* its first bit, counted from the outermost struct's */
    uint32_t end;   /* and the bit after the last that has been printed */
    bool is_union;
};

static void print_composite(const struct printer *outer, const struct btf_type *type,
                            const char *path, uint32_t start);

static void print_gap(struct printer *printer, uint32_t until)
{
    while (!printer->is_union && printer->end < until) {
        uint32_t bits = until - printer->end;
        if (printer->end % 8 || bits < 8) {
            bits = bits < 8 - printer->end % 8 ? bits : 8 - printer->end % 8;
            printf("%*su8 : %u;\n", printer->indent, "", bits);
        } else {
            bits -= bits % 8;
            printf("%*su8 skip%u[%u];\n", printer->indent, "", printer->end / 8, bits / 8);
        }
        printer->end += bits;
    }
}

static void print_leaf(const struct printer *printer, const char *name, uint32_t size,
                       uint32_t bits, uint32_t start)
{
    printf("%*s", printer->indent, "");
    if (bits)
        printf("u32 %s : %u;", name, bits);
    else if (size == 1 || size == 2 || size == 4 || size == 8)
        printf("u%u %s;", 8 * size, name);
    else
        printf("u8 %s[%u];", name, size);
    printf(" /* %u */\n", start / 8);
}

/* The members of an anonymous struct or union are printed as their parent's own. */
// NOLINTNEXTLINE(misc-no-recursion): types nest
static void print_members(struct printer *printer, const struct btf_type *type, uint32_t base)
{
    for (uint32_t i = 0; i < btf_vlen(type); i++) {
        const struct btf_member *member = &btf_members(type)[i];
        const struct btf_type *inner = btf__type_by_id(printer->btf, member->type);
        const char *name = btf__name_by_offset(printer->btf, member->name_off);
        uint32_t start = base + btf_member_bit_offset(type, i);
        AUTO_FREE char *path = xasprintf("%s.%s", printer->path, name);
        if (!*name && btf_is_composite(inner))
            print_members(printer, inner, start);
        if (!member_is_wanted(path, false))
            continue;

        uint32_t bits = btf_member_bitfield_size(type, i);
        uint32_t size = (uint32_t)btf__resolve_size(printer->btf, member->type);
        print_gap(printer, start);
        if (btf_is_composite(inner)) {
            printf("%*s%s PACKED ", printer->indent, "", btf_is_union(inner) ? "union" : "struct");
            print_composite(printer, inner, path, start);
            printf(" %s; /* %u */\n", name, start / 8);
        } else {
            print_leaf(printer, name, size, bits, start);
        }
        printer->end = start + (bits ? bits : 8 * size);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): types nest
static void print_composite(const struct printer *outer, const struct btf_type *type,
                            const char *path, uint32_t start)
{
    struct printer printer = {outer->btf, path,  outer->indent + 4,
                              start,      start, btf_is_union(type)};
    puts("{");
    print_members(&printer, type, start);
    if (printer.is_union)
        printf("%*su8 whole[%u];\n", printer.indent, "", type->size);
    print_gap(&printer, start + 8 * type->size);
    printf("%*s}", outer->indent, "");
}

/* In the order of members.h, so that the files of two releases can be compared. */
static bool print_structs(const struct btf *btf, struct error *err)
{
    const struct printer top = {.btf = btf};
    AUTO_FREE bool *printed = xcalloc(btf__type_cnt(btf), sizeof(bool));
    for (size_t i = 0; i < MEMBER_COUNT; i++) {
        const struct wanted *wanted = &wanted_members[i];
        struct member member;
        if (is_only_of_4_1(wanted) || !lookup_member(btf, wanted->name, &member)) {
            if (wanted->presence == ALWAYS)
                return fail(err, "it lacks %s", wanted->name);
            continue;
        }
        AUTO_FREE char *name = xstrndup(wanted->name, strcspn(wanted->name, ".|"));
        int id = btf__find_by_name_kind(btf, name, BTF_KIND_STRUCT);
        if (id < 0 || printed[id])
            continue;
        printed[id] = true;
        printf("\nstruct PACKED %s ", name);
        print_composite(&top, btf__type_by_id(btf, (uint32_t)id), name, 0);
        printf(" %s;\n", name);
    }
    return true;
}

static bool print_constants(const struct btf *btf, struct error *err)
{
    puts("\nenum {");
    for (size_t i = 0; i < CONSTANT_COUNT; i++) {
        const char *name = wanted_constants[i].name;
        uint64_t value;
        if (lookup_constant(btf, name, &value))
            printf("    %.*s = 0x%" PRIx64 ",\n", (int)strcspn(name, "|"), name, value);
        else if (wanted_constants[i].presence == ALWAYS)
            return fail(err, "it lacks %s", name);
    }
    puts("} constants;");
    return true;
}

static bool print_layout(const char *path, struct error *err)
{
    AUTO_ELF_FILE struct elf_file *file = elf_file_create(open(path, O_RDONLY | O_CLOEXEC), err);
    if (!file)
        return false;
    struct btf *btf = btf_from_dwarf(file, -1);
    if (!btf)
        return fail(err, "it has no DWARF for vm.c");
    puts("/* Written by `make layouts`. The numbers in comments are offsets. */\n"
         "#include \"prelude.h\"");
    bool printed = print_structs(btf, err) && print_constants(btf, err);
    btf__free(btf);
    return printed;
}

int main(int argc, char **argv)
{
    struct error err;
    if (argc != 2)
        message("usage: trim_layout ELF-FILE");
    else if (!print_layout(argv[1], &err))
        message("cannot trim %s: %s", argv[1], err.message);
    else
        return EXIT_SUCCESS;
    return EXIT_FAILURE;
}
