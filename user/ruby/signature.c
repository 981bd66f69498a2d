#include "ruby/signature.h"

#include <fnmatch.h>
#include <string.h>

/* Ruby's own constants take from 600 KB to a little over 1 MB. */
#define MIN_CONSTANTS (256 << 10)

/* A packed application is one large constant, which the linker puts before or after Ruby's. */
#define SEARCHED_AT_EACH_END (8ULL << 20)

#define BLOCK_BYTES (128 << 10)
#define MAX_TEXT 256

/* version.c has both, as ruby_copyright and ruby_description. */
#define PREFIX "ruby "
#define COPYRIGHT "- Copyright (C) 1993-* Yukihiro Matsumoto"
#define DESCRIPTION "[1-9].[0-9].[0-9]* (*) *\\[*-linux*]"

struct findings {
    bool has_copyright;
    char description[MAX_TEXT]; /* without the prefix */
};

static bool is_complete(const struct findings *found)
{
    return found->has_copyright && found->description[0];
}

static void take_text(struct findings *found, const char *text)
{
    size_t length = strnlen(text, MAX_TEXT);
    if (length == MAX_TEXT)
        return;
    if (fnmatch(COPYRIGHT, text, 0) == 0)
        found->has_copyright = true;
    else if (fnmatch(DESCRIPTION, text, 0) == 0)
        memcpy(found->description, text, length + 1);
}

/* Blocks overlap, so that each text lies whole in one. */
static void search(struct findings *found, const struct elf_file *file, uint64_t offset,
                   uint64_t size)
{
    for (uint64_t done = 0; done < size && !is_complete(found); done += BLOCK_BYTES - MAX_TEXT) {
        size_t length = size - done < BLOCK_BYTES ? size - done : BLOCK_BYTES;
        AUTO_FREE char *block = elf_file_load(file, offset + done, length);
        if (!block)
            return;
        for (char *at = block; (at = memmem(at, block + length - at, PREFIX, strlen(PREFIX)));) {
            at += strlen(PREFIX);
            take_text(found, at);
            at += strnlen(at, MAX_TEXT);
        }
    }
}

/* Math.erfc needs a function that few other programs do. */
static bool may_hold_ruby(const struct elf_symbols *symbols)
{
    bool lists_imports = elf_file_segment(symbols->file, PT_INTERP) && symbols->dynamic.count;
    return !elf_file_section(symbols->file, ".go.buildinfo") &&
           (!lists_imports || elf_symbols_imports(symbols, "erfc"));
}

bool ruby_signature_find(const struct elf_symbols *symbols, char *version, size_t size)
{
    const struct elf_file *file = symbols->file;
    const Elf64_Shdr *constants = elf_file_section(file, ".rodata");
    uint64_t offset = constants ? constants->sh_offset : 0;
    uint64_t length = constants ? constants->sh_size : elf_file_size(file);
    if (length < MIN_CONSTANTS || !may_hold_ruby(symbols))
        return false;

    struct findings found = {0};
    if (length <= 2 * SEARCHED_AT_EACH_END) {
        search(&found, file, offset, length);
    } else {
        search(&found, file, offset, SEARCHED_AT_EACH_END);
        search(&found, file, offset + length - SEARCHED_AT_EACH_END, SEARCHED_AT_EACH_END);
    }
    if (is_complete(&found))
        snprintf(version, size, "%.*s", (int)strspn(found.description, "0123456789."),
                 found.description);
    return is_complete(&found);
}
