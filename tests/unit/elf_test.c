#include "elf/debug_file.h"
#include "elf/dwarf.h"
#include "elf/symtab.h"
#include "naming/native_location.h"
#include "unwind/table.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

/* mk/native.mk and mk/builds.mk build these from tests/workloads/native/chain.c. */
#define FIXTURES BUILD_DIR "/native"

static struct elf_file *open_fixture(const char *name)
{
    struct error err;
    AUTO_CLOSE int root = open(FIXTURES, O_PATH);
    struct elf_file *file = elf_file_open_in_root(root, name, &err);
    cr_assert_not_null(file, "%s", err.message);
    return file;
}

static Elf64_Sym symbol_of(const char *name)
{
    AUTO_ELF_FILE struct elf_file *file = open_fixture("debug/chain.so");
    CLEANUP(elf_symbols_deinit) struct elf_symbols symbols;
    elf_symbols_init(&symbols, file);
    const Elf64_Sym *symbol = elf_symbols_find(&symbols, name);
    cr_assert_not_null(symbol, "no %s", name);
    return *symbol;
}

Test(elf, finds_only_symbols_that_the_file_defines)
{
    AUTO_ELF_FILE struct elf_file *file = open_fixture("debug/chain.so");
    CLEANUP(elf_symbols_deinit) struct elf_symbols symbols;
    elf_symbols_init(&symbols, file);
    cr_assert_not_null(elf_symbols_find_exported(&symbols, "Init_chain"));
    cr_assert_null(elf_symbols_find_exported(&symbols, "chain_middle"));
    cr_assert_not_null(elf_symbols_find(&symbols, "chain_middle"));
    cr_assert_null(elf_symbols_find(&symbols, "rb_yield"));
}

Test(elf, refuses_what_is_not_a_regular_file_inside_the_root, .timeout = 10)
{
    char folder[] = "/tmp/rbpf-elf-XXXXXX";
    AUTO_CLOSE int root = open(mkdtemp(folder), O_PATH);
    AUTO_FREE char *outside = realpath(FIXTURES "/debug/chain.so", NULL);
    cr_assert_eq(mkfifoat(root, "fifo", 0600), 0);
    cr_assert_eq(symlinkat(outside, root, "link"), 0);
    struct error of_fifo, of_link;
    struct elf_file *fifo = elf_file_open_in_root(root, "/fifo", &of_fifo);
    struct elf_file *link = elf_file_open_in_root(root, "/link", &of_link);
    unlinkat(root, "fifo", 0);
    unlinkat(root, "link", 0);
    rmdir(folder);
    cr_assert(!fifo && !link);
    cr_assert_str_eq(of_fifo.message, "/fifo is not a regular file");
    cr_assert_str_eq(of_link.message, "cannot open /link: No such file or directory");
}

/* The names at an address, outermost first, as "name:line" where there is a line. */
static const char *describe(const char *fixture, uint64_t address)
{
    static char text[1024];
    AUTO_CLOSE int root = open(FIXTURES, O_PATH);
    struct library *library = library_create(open_fixture(fixture), fixture, root);
    struct profile profile;
    profile_init(&profile);
    AUTO_FREE struct native_location *site = native_location_create(library, &profile, address);
    AUTO_FCLOSE FILE *out = fmemopen(text, sizeof(text), "w");
    for (size_t i = 0; i < site->count; i++) {
        const struct frame *frame = &profile.frames.items[site->frames[i]];
        fprintf(out, "%s%s", i ? " " : "", profile_text(&profile, frame->name));
        if (frame->file)
            fprintf(out, "@%s:%u", basename(profile_text(&profile, frame->file)), frame->line);
    }
    profile_deinit(&profile);
    library_destroy(library);
    return text;
}

Test(library, a_function_without_a_symbol_goes_by_its_start)
{
    Elf64_Sym middle = symbol_of("chain_middle");
    AUTO_FREE char *expected = xasprintf("chain.so+0x%lx", middle.st_value);
    cr_assert_str_eq(describe("/stripped/chain.so", middle.st_value), expected);
    cr_assert_str_eq(describe("/stripped/chain.so", middle.st_value + middle.st_size - 1),
                     expected);
    cr_assert_str_eq(describe("/stripped/chain.so", symbol_of("Init_chain").st_value),
                     "Init_chain");
    cr_assert_str_eq(describe("/plain/chain.so", middle.st_value + 1), "chain_middle");
}

Test(elf, mini_debug_info_and_the_exports_name_every_function_as_symtab_did)
{
    AUTO_ELF_FILE struct elf_file *plain = open_fixture("plain/chain.so");
    AUTO_ELF_FILE struct elf_file *mini = open_fixture("mini/chain.so");
    cr_assert_null(elf_file_section_of_type(mini, SHT_SYMTAB));
    CLEANUP(functions_deinit) struct functions expected = {.file = plain};
    CLEANUP(functions_deinit) struct functions found = {.file = mini};
    const Elf64_Shdr *text = elf_file_section(plain, ".text");
    for (uint64_t address = text->sh_addr; address < text->sh_addr + text->sh_size; address++)
        cr_assert_str_eq(functions_find(&found, address).symbol ?: "",
                         functions_find(&expected, address).symbol ?: "");
    cr_assert_str_eq(functions_find(&found, symbol_of("Init_chain").st_value).symbol, "Init_chain");

    CLEANUP(elf_symbols_deinit) struct elf_symbols symbols;
    elf_symbols_init(&symbols, mini);
    cr_assert_eq(elf_symbols_find(&symbols, "chain_middle")->st_value,
                 symbol_of("chain_middle").st_value);
    cr_assert_null(elf_file_problem(mini));
}

Test(elf, damaged_mini_debug_info_leaves_the_exports)
{
    AUTO_ELF_FILE struct elf_file *sound = open_fixture("mini/chain.so");
    const Elf64_Shdr *section = elf_file_section(sound, ".gnu_debugdata");
    AUTO_FREE uint8_t *bytes = elf_file_load(sound, 0, elf_file_size(sound));
    bytes[section->sh_offset + section->sh_size / 2] ^= 1;

    struct error err;
    AUTO_ELF_FILE struct elf_file *file =
        elf_file_create_from_bytes(bytes, elf_file_size(sound), &err);
    CLEANUP(functions_deinit) struct functions found = {.file = file};
    cr_assert_null(functions_find(&found, symbol_of("chain_middle").st_value).symbol);
    cr_assert_str_eq(functions_find(&found, symbol_of("Init_chain").st_value).symbol, "Init_chain");
    cr_assert_str_eq(elf_file_problem(file), "its .gnu_debugdata is damaged, or over 64 MiB");
}

Test(library, lines_and_inlined_functions_agree_with_addr2line)
{
    Elf64_Sym inner = symbol_of("chain_inner");
    size_t inlined = 0;
    for (uint64_t address = inner.st_value; address < inner.st_value + inner.st_size; address++) {
        AUTO_FREE char *command =
            xasprintf("addr2line -fis -e " FIXTURES
                      "/debug/chain.so %lx | sed 's/ (disc.*//' | paste -d@ - - "
                      "| tac | paste -sd' ' | tr -d '\\n'",
                      address);
        FILE *oracle = popen(command, "r"); /* NOLINT(cert-env33-c) */
        char expected[1024];
        cr_assert_not_null(fgets(expected, sizeof(expected), oracle));
        pclose(oracle);
        inlined += strchr(expected, ' ') != NULL;
        const char *const fixtures[] = {"/debug/chain.so", "/split/chain.so", "/zstd/chain.so",
                                        "/zstd-split/chain.so"};
        for (size_t i = 0; i < ARRAY_SIZE(fixtures); i++) {
            const char *found = describe(fixtures[i], address);
            cr_assert_str_eq(found, expected, "%s, not %s", found, expected);
        }
    }
    cr_assert_gt(inlined, 0);
}

/* Returns whether it had an unwind table. */
static bool use_everything(const uint8_t *bytes, size_t size, uint64_t address)
{
    struct error err;
    struct elf_file *file = elf_file_create_from_bytes(bytes, size, &err);
    unwind_words rows = {0};
    if (file)
        unwind_table_build(&rows, file);
    for (size_t i = 1; i < rows.count; i++)
        cr_assert_gt(rows.items[i] >> 32, rows.items[i - 1] >> 32);
    bool has_table = rows.count > 1;
    vec_deinit(&rows);

    struct library *library = library_create(file, "/chain.so", -1);
    library->is_vm = true;
    struct profile profile;
    profile_init(&profile);
    AUTO_FREE struct native_location *site = native_location_create(library, &profile, address);
    cr_assert_not_null(profile_text(&profile, profile.frames.items[site->frames[0]].name));
    profile_deinit(&profile);
    library_destroy(library);
    return has_table;
}

Test(elf, a_dwarf_string_ends_within_its_section)
{
    AUTO_ELF_FILE struct elf_file *sound = open_fixture("debug/chain.so");
    const Elf64_Shdr *strings = elf_file_section(sound, ".debug_str");
    AUTO_FREE uint8_t *bytes = elf_file_load(sound, 0, elf_file_size(sound));
    memset(bytes + strings->sh_offset, 'x', strings->sh_size);

    struct error err;
    AUTO_ELF_FILE struct elf_file *file =
        elf_file_create_from_bytes(bytes, elf_file_size(sound), &err);
    Dwarf *dwarf = elf_file_open_dwarf(file);
    cr_assert_eq(strlen(dwarf_getstring(dwarf, 0, NULL)), strings->sh_size - 1);
    dwarf_end(dwarf);
}

Test(library, a_truncated_or_scrambled_file_still_gives_sound_tables_and_a_frame, .timeout = 60)
{
    AUTO_ELF_FILE struct elf_file *file = open_fixture("debug/chain.so");
    size_t size = elf_file_size(file);
    uint64_t address = symbol_of("chain_inner").st_value + 8;
    unsigned short seed[3] = {4, 5, 6};
    int tables = 0;
    for (int round = 0; round < 1000; round++) {
        AUTO_FREE uint8_t *bytes = elf_file_load(file, 0, size);
        for (int i = 0; i < 40; i++)
            bytes[nrand48(seed) % size] = (uint8_t)nrand48(seed);
        tables += use_everything(bytes, round % 4 ? size : nrand48(seed) % size, address);
    }
    cr_assert(tables > 100 && tables < 1000, "%d had a table", tables);
}
