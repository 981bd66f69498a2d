/* An ELF file's headers, sections, symbols, functions, interpreter and unwind table. */
#include "elf_input.h"
#include "symbols/demangle.h"
#include "symbols/interpreter.h"
#include "unwind/table.h"

static void read_sections(struct elf_file *file)
{
    static const char *const names[] = {".debug_info", ".debug_aranges", ".debug_str"};
    uint64_t bias;
    size_t size;
    elf_file_build_id(file);
    elf_file_load_bias(file, 0x7f0000000000, 0, true, &bias);
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        free(elf_file_load_section(file, names[i], &size));
}

static void name_function(struct functions *functions, uint64_t address)
{
    struct function function = functions_find(functions, address);
    if (function.size && address - function.start >= function.size)
        abort();
    if (function.symbol)
        free(function_name(function.symbol));
}

static void name_functions(const struct elf_file *file)
{
    CLEANUP(functions_deinit) struct functions functions = {.file = file};
    struct interpreter interpreter = interpreter_find(&functions);
    name_function(&functions, interpreter.entry);
    name_function(&functions, interpreter.loop);
    for (uint64_t offset = 0; offset < 256; offset += 8)
        name_function(&functions, elf_file_header(file)->e_entry + offset);
}

/* The walker searches it by halves. */
static void build_unwind_table(const struct elf_file *file)
{
    unwind_words rows = {0};
    unwind_table_build(&rows, file);
    for (size_t i = 1; i < rows.count; i++)
        if (rows.items[i] >> 32 <= rows.items[i - 1] >> 32)
            abort();
    vec_deinit(&rows);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ELF_FILE struct elf_file *file = fuzz_open_elf(data, size);
    if (!file)
        return 0;
    read_sections(file);
    name_functions(file);
    build_unwind_table(file);
    return 0;
}
