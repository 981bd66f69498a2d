#include "symbols/functions.h"

#include "elf/eh_frame.h"
#include "elf/symtab.h"

void functions_deinit(struct functions *functions)
{
    vec_deinit(&functions->symbols);
    vec_deinit(&functions->extents);
    free(functions->names);
}

/* A long name is not measured to its end, as it may have many aliases. */
#define MAX_MEASURED 256

static size_t leading_underscores(const char *name)
{
    size_t count = 0;
    while (count < MAX_MEASURED && name[count] == '_')
        count++;
    return count;
}

/* Without the version. */
static size_t bare_length(const char *name)
{
    size_t length = strnlen(name, MAX_MEASURED);
    const char *version = memchr(name, '@', length);
    return version ? (size_t)(version - name) : length;
}

/* Of a function's aliases, the public one: `malloc` rather than `__libc_malloc` or `cfree`. */
static bool is_plainer(const char *name, const char *other)
{
    size_t underscores = leading_underscores(name);
    size_t other_underscores = leading_underscores(other);
    if (underscores != other_underscores)
        return underscores < other_underscores;
    return bare_length(name) < bare_length(other);
}

static void merge_aliases(struct functions *functions)
{
    span_list *symbols = &functions->symbols;
    size_t kept = 0;
    vec_for_each (symbol, symbols) {
        struct span *last = kept ? &symbols->items[kept - 1] : NULL;
        if (!last || last->start != symbol->start)
            symbols->items[kept++] = *symbol;
        else if (is_plainer(functions->names + symbol->value, functions->names + last->value))
            last->value = symbol->value;
    }
    symbols->count = kept;
}

static void read_symbols(struct functions *functions)
{
    functions->has_symbols = true;
    CLEANUP(elf_symtab_deinit) struct elf_symtab table;
    elf_symtab_init_full(&table, functions->file, functions->debug_file);
    for (size_t i = 0; i < table.count; i++) {
        const Elf64_Sym *symbol = &table.symbols[i];
        if (elf_symtab_is_function(&table, symbol) &&
            !spans_add(&functions->symbols, symbol->st_value, symbol->st_size, symbol->st_name))
            elf_file_note_problem(functions->file, "it has functions that are linked above 4 GiB");
    }
    functions->names = STEAL(table.names);
    spans_sort(&functions->symbols);
    merge_aliases(functions);
}

static void read_extents(struct functions *functions)
{
    functions->has_extents = true;
    struct eh_frame frames;
    eh_frame_init(&frames, functions->file);
    struct eh_function function;
    while (eh_frame_next(&frames, &function))
        spans_add(&functions->extents, function.start, function.size, 0);
    eh_frame_deinit(&frames);
    spans_sort(&functions->extents);
}

struct function functions_find(struct functions *functions, uint64_t address)
{
    if (!functions->has_symbols)
        read_symbols(functions);
    const struct span *symbol = spans_before(&functions->symbols, address);
    if (symbol && address - symbol->start < symbol->size)
        return (struct function){symbol->start, symbol->size, functions->names + symbol->value};

    if (!functions->has_extents)
        read_extents(functions);
    const struct span *extent = spans_find(&functions->extents, address);
    if (!extent)
        return (struct function){.start = address};
    /* Assembly often leaves a symbol without a size. A signal trampoline's range starts a byte
     * early. */
    symbol = spans_before(&functions->symbols, extent->start + 1);
    bool is_named = symbol && symbol->start >= extent->start &&
                    (!symbol->size || symbol->start == extent->start);
    return (struct function){extent->start, extent->size,
                             is_named ? functions->names + symbol->value : NULL};
}
