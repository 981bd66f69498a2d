#include "ruby/jit.h"

#include "base/text.h"
#include "elf/symtab.h"

#define MIN_CODE_SPACE (1 << 20)

/* Each is a variable that is not zero while its JIT is on. */
static const struct {
    const char *symbol;
    const char *jit;
} switches[] = {
    {"rb_yjit_enabled_p", "yjit"}, {"rb_zjit_enabled_p", "zjit"}, {"rb_zjit_entry", "zjit"},
    {"rb_rjit_call_p", "rjit"},    {"mjit_call_p", "mjit"},
};

static struct elf_file *open_binary(pid_t pid, const struct ruby_image *image)
{
    struct error ignored;
    CLEANUP(mappings_deinit) struct mappings mappings;
    mappings_init(&mappings, pid, &ignored);
    uint64_t code = image->bias + image->binary->anchors[0];
    vec_for_each (mapping, &mappings.list) {
        int fd = code >= mapping->start && code < mapping->end ? mapping_open(mapping, pid) : -1;
        if (fd >= 0)
            return elf_file_create(fd, &ignored);
    }
    return NULL;
}

/* YJIT and ZJIT reserve one large range, and make it executable from its start as they fill it. */
static bool has_code_space(char *maps)
{
    uint64_t code_size = 0;
    for (char *rest = maps; rest;) {
        char *line = strsep(&rest, "\n");
        uint64_t start = strtoull(line, &line, 16);
        uint64_t size = *line ? strtoull(line + 1, &line, 16) - start : 0;
        bool is_code = text_starts_with(line, " r-xp 00000000 00:00 0 ");
        bool is_reserve = code_size && text_starts_with(line, " ---p 00000000 00:00 0 ");
        if ((is_code || is_reserve) && code_size + size >= MIN_CODE_SPACE)
            return true;
        code_size = is_code ? size : 0;
    }
    return false;
}

const char *ruby_jit(pid_t pid, const struct ruby_image *image, const struct memory *memory)
{
    AUTO_ELF_FILE struct elf_file *file = open_binary(pid, image);
    AUTO_FREE char *maps = maps_read(pid);
    if (!file || !maps)
        return "unknown";
    CLEANUP(elf_symbols_deinit) struct elf_symbols symbols;
    elf_symbols_init(&symbols, file);
    for (size_t i = 0; i < ARRAY_SIZE(switches); i++) {
        const Elf64_Sym *symbol = elf_symbols_find(&symbols, switches[i].symbol);
        uint64_t value = 0;
        if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT ||
            symbol->st_size > sizeof(value))
            continue;
        if (!memory->read(memory->context, image->bias + symbol->st_value, &value, symbol->st_size))
            return "unknown";
        if (value)
            return switches[i].jit;
    }
    struct ruby_version version = image->binary->layout.version;
    if (!ruby_version_at_least(version, 3, 1) || !has_code_space(maps))
        return NULL;
    return ruby_version_at_least(version, 4, 0) ? "on" : "yjit";
}
