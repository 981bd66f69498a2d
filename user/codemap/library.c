#include "codemap/library.h"

#include "elf/debug_file.h"
#include "symbols/demangle.h"
#include "symbols/source.h"

struct library *library_create(struct elf_file *file, const char *path, int root)
{
    struct library *library = xcalloc(1, sizeof(*library));
    library->path = xstrdup(path);
    library->file = file;
    if (!file)
        return library;
    if (!elf_file_section(file, ".debug_info"))
        library->debug_file = elf_find_debug_file(file, root, path);
    struct elf_file *dwarf = library->debug_file ? library->debug_file : file;
    library->shared_debug_file = elf_find_shared_debug_file(dwarf, root);
    library->source = source_create(dwarf, library->shared_debug_file);
    library->functions = (struct functions){.file = file, .debug_file = library->debug_file};
    return library;
}

void library_destroy(struct library *library)
{
    source_destroy(library->source);
    functions_deinit(&library->functions);
    elf_file_destroy(library->shared_debug_file);
    elf_file_destroy(library->debug_file);
    elf_file_destroy(library->file);
    free(library->path);
    free(library);
}

/*
 * The JIT compilers are the VM's only Rust. Lines inside them mean nothing to a Ruby programmer,
 * and would cost more memory than all the rest of the loader.
 */
bool library_wants_source(struct library *library, uint64_t address)
{
    if (!library->source || !library->is_vm)
        return library->source;
    const char *symbol = functions_find(&library->functions, address).symbol;
    return !symbol || !symbol_is_mangled(symbol);
}

void library_load(struct library *library, uint64_t address)
{
    if (!library->is_loaded && library->file) {
        functions_find(&library->functions, address);
        if (library->is_vm)
            library->interpreter = interpreter_find(&library->functions);
        /* In packaged Rubies, theirs is the only DWARF. */
        if (library->source && library->interpreter.entry &&
            !source_covers(library->source, library->interpreter.entry))
            source_destroy(STEAL(library->source));
    }
    library->is_loaded = true;
    if (library_wants_source(library, address))
        source_load(library->source, address);
}

bool library_is_loaded(struct library *library, uint64_t address)
{
    return library->is_loaded &&
           (!library_wants_source(library, address) || source_is_loaded(library->source, address));
}
