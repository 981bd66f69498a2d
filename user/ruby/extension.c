#include "ruby/extension.h"

#include <string.h>

#include "arch_machine.h"

#define MAX_SECTION_SIZE (16 << 20)

void extension_init(struct extension *extension, const struct elf_file *file)
{
    *extension = (struct extension){0};
    const Elf64_Shdr *code = elf_file_section(file, ".text");
    const Elf64_Shdr *text = elf_file_section(file, ".rodata");
    if (!code || !text || code->sh_size > MAX_SECTION_SIZE || text->sh_size > MAX_SECTION_SIZE)
        return;
    AUTO_FREE uint8_t *bytes = elf_file_load(file, code->sh_offset, code->sh_size);
    *extension = (struct extension){
        .code_start = code->sh_addr,
        .code_size = code->sh_size,
        .text_start = text->sh_addr,
        .text_size = text->sh_size,
        .text = elf_file_load(file, text->sh_offset, text->sh_size),
    };
    if (bytes && extension->text)
        ARCH_OPERANDS(bytes, code->sh_size, code->sh_addr, &extension->operands);
}

void extension_deinit(struct extension *extension)
{
    vec_deinit(&extension->operands);
    free(extension->text);
}

static bool has_name_at(const struct extension *extension, uint64_t address, const char *name)
{
    uint64_t offset = address - extension->text_start;
    return offset < extension->text_size && strcmp(extension->text + offset, name) == 0;
}

static size_t distance(size_t a, size_t b)
{
    return a > b ? a - b : b - a;
}

struct extension_method extension_find_method(const struct extension *extension, const char *name,
                                              size_t place)
{
    struct extension_method best = {0};
    uint64_t function = 0;
    size_t functions = 0;
    bool is_named = false;
    for (size_t i = 0; i < extension->operands.count; i++) {
        uint64_t address = extension->operands.items[i];
        if (address == OPERAND_CALL) {
            if (is_named && functions == 1 &&
                (!best.function || distance(i, place) < distance(best.place, place)))
                best = (struct extension_method){function, i};
            functions = 0;
            is_named = false;
        } else if (address - extension->code_start < extension->code_size) {
            function = address;
            functions++;
        } else {
            is_named |= has_name_at(extension, address, name);
        }
    }
    return best;
}
