/* Files that would cost too much to read, or whose parts are out of reach, and what is said of
 * them. */
#include "base/buffer.h"
#include "elf/compression.h"
#include "elf/cpu_limit.h"
#include "elf/debug_file.h"
#include "elf/dwarf.h"
#include "layout/from_dwarf.h"
#include "symbols/functions.h"
#include "symbols/source.h"

#include <criterion/criterion.h>
#include <dwarf.h>
#include <fcntl.h>
#include <sys/resource.h>

#define FIXTURES BUILD_DIR "/native"
#define CODE 0x1000

TestSuite(elf_problems, .timeout = 120);

struct section {
    const char *name;
    byte_buffer bytes;
    Elf64_Shdr header;
};

static void put(byte_buffer *buffer, const void *bytes, size_t size, size_t times)
{
    for (size_t i = 0; i < times; i++)
        buffer_bytes(buffer, bytes, size);
}
#define REPEAT(buffer, times, ...) \
    put(buffer, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}), times)
#define PUT(buffer, ...) REPEAT(buffer, 1, __VA_ARGS__)
#define U32(n) (uint8_t)(n), (uint8_t)((n) >> 8), (uint8_t)((n) >> 16), (uint8_t)((n) >> 24)
#define U64(n) U32(n), U32(0)

/* Takes over the sections' bytes. The first of them gets the index 2. */
static struct elf_file *file_of(struct section *sections, size_t count)
{
    CLEANUP(buffer_deinit) byte_buffer file = {0};
    CLEANUP(buffer_deinit) byte_buffer names = {0};
    Elf64_Shdr headers[8] = {0};
    REPEAT(&file, sizeof(Elf64_Ehdr), 0);
    PUT(&names, 0);
    for (size_t i = 0; i < count; i++) {
        Elf64_Shdr *header = &headers[i + 2];
        *header = sections[i].header;
        header->sh_name = (uint32_t)names.count;
        header->sh_type = header->sh_type ? header->sh_type : SHT_PROGBITS;
        header->sh_offset = file.count;
        header->sh_size += sections[i].bytes.count;
        put(&names, sections[i].name, strlen(sections[i].name) + 1, 1);
        put(&file, sections[i].bytes.items, sections[i].bytes.count, 1);
        buffer_deinit(&sections[i].bytes);
    }
    headers[1] =
        (Elf64_Shdr){.sh_type = SHT_STRTAB, .sh_offset = file.count, .sh_size = names.count};
    put(&file, names.items, names.count, 1);
    const Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_version = EV_CURRENT,
        .e_shoff = file.count,
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = (uint16_t)(count + 2),
        .e_shstrndx = 1,
    };
    put(&file, headers, sizeof(headers), 1);
    memcpy(file.items, &header, sizeof(header));
    struct error err;
    return elf_file_create_from_bytes(file.items, file.count, &err);
}

static void expect_problem(const struct elf_file *file, const char *expected)
{
    const char *problem = elf_file_problem(file) ?: "none";
    cr_assert_str_eq(problem, expected, "the problem is: %s", problem);
}

enum abbreviation {
    UNIT = 1,
    FUNCTION,
    INLINED,
    IMPORT
};

/* One unit of DWARF 4, vm.c, which covers the byte at CODE. `more` is one further section. */
static struct elf_file *file_with_unit(byte_buffer entries, struct section more)
{
    struct section sections[] = {{.name = ".debug_abbrev"}, {.name = ".debug_info"}, more};
    PUT(&sections[0].bytes, UNIT, DW_TAG_compile_unit, 1, DW_AT_name, DW_FORM_string, DW_AT_low_pc,
        DW_FORM_addr, DW_AT_high_pc, DW_FORM_data1, DW_AT_stmt_list, DW_FORM_sec_offset, 0, 0);
    PUT(&sections[0].bytes, FUNCTION, DW_TAG_subprogram, 0, DW_AT_ranges, DW_FORM_sec_offset, 0, 0);
    PUT(&sections[0].bytes, INLINED, DW_TAG_inlined_subroutine, 1, DW_AT_low_pc, DW_FORM_addr,
        DW_AT_high_pc, DW_FORM_data1, 0, 0);
    PUT(&sections[0].bytes, IMPORT, DW_TAG_imported_unit, 0, DW_AT_import, DW_FORM_ref1,
        DW_AT_bit_size, DW_FORM_flag_present, 0, 0, 0);
    PUT(&entries, 0);
    PUT(&sections[1].bytes, U32(entries.count + 26), 4, 0, U32(0), 8);
    PUT(&sections[1].bytes, UNIT, 'v', 'm', '.', 'c', 0, U64(CODE), 1, U32(0));
    put(&sections[1].bytes, entries.items, entries.count, 1);
    buffer_deinit(&entries);
    return file_of(sections, ARRAY_SIZE(sections));
}

/* Each of its rows gives line 1 of "a" for CODE. */
static struct section line_table(size_t rows)
{
    struct section table = {.name = ".debug_line"};
    PUT(&table.bytes, U32(rows + 34), 2, 0, U32(13), 1, 1, 0, 1, 2, 0, 0, 'a', 0, 0, 0, 0, 0);
    PUT(&table.bytes, 0, 9, DW_LNE_set_address, U64(CODE));
    REPEAT(&table.bytes, rows, DW_LNS_copy);
    const uint8_t next_byte = 3; /* a special opcode, which advances the address by one */
    PUT(&table.bytes, next_byte, 0, 1, DW_LNE_end_sequence);
    return table;
}

struct found {
    size_t count;
    uint32_t line;
};

static struct found find_code(struct elf_file *file)
{
    struct source *source = source_create(file, NULL);
    struct source_place places[SOURCE_MAX_DEPTH] = {0};
    size_t count = source_find(source, CODE, places);
    source_destroy(source);
    return (struct found){count, places[0].line};
}

Test(elf_problems, a_line_table_is_read_unless_it_would_take_gigabytes)
{
    AUTO_ELF_FILE struct elf_file *small = file_with_unit((byte_buffer){0}, line_table(4));
    cr_assert_eq(find_code(small).line, 1);
    expect_problem(small, "none");

    AUTO_ELF_FILE struct elf_file *large = file_with_unit((byte_buffer){0}, line_table(8 << 20));
    cr_assert_eq(find_code(large).line, 0);
    expect_problem(large, "its line tables are damaged or too large");
}

Test(elf_problems, a_line_table_whose_files_all_repeat_a_long_directory_is_not_read)
{
    const size_t length = 4000, files = 150000;
    struct section table = {.name = ".debug_line"};
    PUT(&table.bytes, U32(length + 5 * files + 15), 2, 0, U32(length + 5 * files + 9), 1, 1, 0, 1,
        2, 0);
    REPEAT(&table.bytes, length, 'd');
    PUT(&table.bytes, 0, 0);
    REPEAT(&table.bytes, files, 'a', 0, 1, 0, 0);
    PUT(&table.bytes, 0);
    AUTO_ELF_FILE struct elf_file *file = file_with_unit((byte_buffer){0}, table);
    find_code(file);
    expect_problem(file, "its line tables are damaged or too large");
}

Test(elf_problems, libdw_gets_no_choice_between_two_sections)
{
    struct section second = {.name = ".debug_info"};
    PUT(&second.bytes, 0);
    AUTO_ELF_FILE struct elf_file *file = file_with_unit((byte_buffer){0}, second);
    cr_assert_null(elf_file_open_dwarf(file));
    expect_problem(file, "it has a section of DWARF twice");
}

Test(elf_problems, functions_that_share_a_long_list_of_ranges_are_given_up)
{
    byte_buffer entries = {0};
    struct section ranges = {.name = ".debug_ranges"};
    REPEAT(&entries, 2100, FUNCTION, U32(0));
    REPEAT(&ranges.bytes, 2100, U64(0), U64(1));
    PUT(&ranges.bytes, U64(0), U64(0));
    AUTO_ELF_FILE struct elf_file *file = file_with_unit(entries, ranges);
    cr_assert_eq(find_code(file).count, 0);
    expect_problem(file, "its DWARF takes too much time or memory to read");
}

Test(elf_problems, inlined_calls_that_do_not_fit_are_a_problem)
{
    for (size_t calls = SOURCE_MAX_DEPTH - 1; calls <= SOURCE_MAX_DEPTH; calls++) {
        byte_buffer entries = {0};
        REPEAT(&entries, calls, INLINED, U64(CODE), 1);
        REPEAT(&entries, calls, 0);
        AUTO_ELF_FILE struct elf_file *file = file_with_unit(entries, line_table(1));
        cr_assert_eq(find_code(file).count, SOURCE_MAX_DEPTH);
        expect_problem(file,
                       calls < SOURCE_MAX_DEPTH ? "none" : "it has calls inlined over 31 deep");
    }
}

Test(elf_problems, a_unit_that_imports_itself_gives_no_layout)
{
    const uint8_t unit_entry = 11;
    byte_buffer entries = {0};
    REPEAT(&entries, 2, IMPORT, unit_entry);
    AUTO_ELF_FILE struct elf_file *file = file_with_unit(entries, line_table(1));
    cr_assert_null(btf_from_dwarf(file, -1));
}

Test(elf_problems, a_cpu_limit_runs_out_and_stays_so)
{
    struct cpu_limit limit = cpu_limit_start(1000000);
    cr_assert(cpu_limit_allows(&limit));
    while (cpu_limit_allows(&limit))
        continue;
    cr_assert_not(cpu_limit_allows(&limit));
}

Test(elf_problems, libdw_gets_no_string_offsets_shorter_than_their_header)
{
    struct section offsets = {.name = ".debug_str_offsets"};
    PUT(&offsets.bytes, 1);
    AUTO_ELF_FILE struct elf_file *file = file_with_unit((byte_buffer){0}, offsets);
    cr_assert_null(elf_file_open_dwarf(file));
    expect_problem(file, "its .debug_str_offsets is cut short");
}

Test(elf_problems, libdw_gets_no_file_of_countless_units)
{
    struct section sections[] = {{.name = ".debug_info"}, {.name = ".debug_abbrev"}};
    REPEAT(&sections[0].bytes, 300000, U32(8), 4, 0, U32(0), 8, 0);
    PUT(&sections[1].bytes, 0);
    AUTO_ELF_FILE struct elf_file *file = file_of(sections, ARRAY_SIZE(sections));
    cr_assert_null(elf_file_open_dwarf(file));
    expect_problem(file, "its DWARF has over 250000 units");
}

Test(elf_problems, libdw_gets_no_split_dwarf_whose_strings_may_have_no_end)
{
    struct section sections[] = {{.name = ".debug_info.dwo"}, {.name = ".debug_str.dwo"}};
    PUT(&sections[0].bytes, U32(8), 4, 0, U32(0), 8, 0);
    PUT(&sections[1].bytes, 'x');
    AUTO_ELF_FILE struct elf_file *file = file_of(sections, ARRAY_SIZE(sections));
    cr_assert_null(elf_file_open_dwarf(file));
}

Test(elf_problems, a_section_that_cannot_be_had_is_a_problem)
{
    size_t size;
    struct section packed = {.name = ".debug_aranges", .header.sh_flags = SHF_COMPRESSED};
    PUT(&packed.bytes, U64(ELFCOMPRESS_ZSTD), U64(100), U64(1), 0);
    AUTO_ELF_FILE struct elf_file *file = file_of(&packed, 1);
    cr_assert_null(elf_file_load_section(file, ".absent", &size));
    expect_problem(file, "none");
    cr_assert_null(elf_file_load_section(file, packed.name, &size));
    expect_problem(
        file, "its .debug_aranges is damaged, too large, or compressed with neither zlib nor zstd");

    struct section cut = {.name = ".debug_info", .header.sh_size = 1 << 20};
    PUT(&cut.bytes, 0);
    AUTO_ELF_FILE struct elf_file *cut_file = file_of(&cut, 1);
    cr_assert_null(source_create(cut_file, NULL));
    expect_problem(cut_file, "one of its sections lies beyond its end");
}

Test(elf_problems, libdw_gets_no_damaged_zstd)
{
    struct section lines = {.name = ".debug_line", .header.sh_flags = SHF_COMPRESSED};
    PUT(&lines.bytes, U64(ELFCOMPRESS_ZSTD), U64(100), U64(1), 0);
    AUTO_ELF_FILE struct elf_file *file = file_with_unit((byte_buffer){0}, lines);
    cr_assert_eq(find_code(file).line, 0);
    expect_problem(
        file, "its .debug_line is damaged, too large, or compressed with neither zlib nor zstd");
}

Test(elf_problems, a_function_out_of_reach_is_a_problem)
{
    const Elf64_Sym symbol = {
        .st_name = 1, .st_info = STT_FUNC, .st_shndx = 1, .st_value = 1ULL << 32, .st_size = 1};
    struct section table = {.name = ".symtab", .header = {.sh_type = SHT_SYMTAB, .sh_link = 1}};
    put(&table.bytes, &symbol, sizeof(symbol), 1);
    AUTO_ELF_FILE struct elf_file *file = file_of(&table, 1);
    CLEANUP(functions_deinit) struct functions functions = {.file = file};
    cr_assert_null(functions_find(&functions, symbol.st_value).symbol);
    expect_problem(file, "it has functions that are linked above 4 GiB");
}

Test(elf_problems, a_debug_file_that_is_absent_is_no_problem)
{
    struct error err;
    AUTO_CLOSE int root = open(FIXTURES, O_PATH);
    AUTO_ELF_FILE struct elf_file *file = elf_file_open_in_root(root, "/split/chain.so", &err);
    cr_assert_null(elf_find_debug_file(file, root, "/plain/chain.so"));
    cr_assert_null(elf_find_debug_file(file, -1, "/split/chain.so"));
    expect_problem(file, "none");
}

Test(elf_problems, a_debug_file_that_there_is_no_descriptor_for_is_a_problem)
{
    struct error err;
    struct rlimit usual;
    AUTO_CLOSE int root = open(FIXTURES, O_PATH);
    AUTO_ELF_FILE struct elf_file *file = elf_file_open_in_root(root, "/split/chain.so", &err);
    cr_assert_eq(getrlimit(RLIMIT_NOFILE, &usual), 0);
    cr_assert_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max}), 0);
    AUTO_ELF_FILE struct elf_file *debug = elf_find_debug_file(file, root, "/split/chain.so");
    cr_assert_eq(setrlimit(RLIMIT_NOFILE, &usual), 0);
    cr_assert_null(debug);
    cr_assert_not_null(strstr(elf_file_problem(file) ?: "", "Too many open files"));
}

Test(elf_problems, a_debug_file_of_another_build_is_a_problem)
{
    struct section link = {.name = ".gnu_debuglink"};
    PUT(&link.bytes, 'c', 'h', 'a', 'i', 'n', '.', 's', 'o', U32(0), U32(1));
    AUTO_CLOSE int root = open(FIXTURES, O_PATH);
    AUTO_ELF_FILE struct elf_file *file = file_of(&link, 1);
    cr_assert_null(elf_find_debug_file(file, root, "/debug/other.so"));
    expect_problem(file, "no debug file could be used: /debug/chain.so does not match this build");
}

Test(elf_problems, a_missing_dwz_file_is_a_problem_only_for_a_file_with_dwarf)
{
    struct section link = {.name = ".gnu_debugaltlink"};
    PUT(&link.bytes, '/', 'n', 'o', 'n', 'e', 0, U32(1));
    struct section copy = {.name = link.name};
    put(&copy.bytes, link.bytes.items, link.bytes.count, 1);
    AUTO_ELF_FILE struct elf_file *stripped = file_of(&link, 1);
    AUTO_ELF_FILE struct elf_file *file = file_with_unit((byte_buffer){0}, copy);
    cr_assert(!elf_find_shared_debug_file(stripped, -1) && !elf_find_shared_debug_file(file, -1));
    expect_problem(stripped, "none");
    expect_problem(file, "part of its DWARF is missing: /none");
}
