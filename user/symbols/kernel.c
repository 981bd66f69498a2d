#include "symbols/kernel.h"

#include "base/text.h"

#include <string.h>

/* Modules lie within 2 GiB of the kernel's own code, wherever the architecture puts that. */
#define KERNEL_TEXT_REACH (1ULL << 31)
#define KERNEL_HALF (1ULL << 63)

/* The list has no sizes. This keeps code that was loaded later from taking a far neighbour's name.
 */
#define MAX_FUNCTION_SIZE 65536

/* A line is "address type name", and for a module then a tab and "[module]". */
static void add_line(struct kernel_symbols *symbols, const char *line)
{
    char *rest;
    uint64_t address = strtoull(line, &rest, 16);
    if (address < KERNEL_HALF || strnlen(rest, 4) < 4 || !strchr("tTwW", rest[1]))
        return;
    const char *name = rest + 3;
    /* These label the padding before each function, and would double the table. */
    if (text_starts_with(name, "__pfx_") || text_starts_with(name, "__cfi_"))
        return;
    size_t length = strcspn(name, "\t\n");
    symbols->base = symbols->base ?: address - KERNEL_TEXT_REACH;
    spans_add(&symbols->functions, address - symbols->base, MAX_FUNCTION_SIZE,
              symbols->names.count);
    vec_reserve(&symbols->names, symbols->names.count + length + 1);
    memcpy(symbols->names.items + symbols->names.count, name, length);
    symbols->names.count += length;
    symbols->names.items[symbols->names.count++] = '\0';
}

void kernel_symbols_read(struct kernel_symbols *symbols, FILE *list)
{
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, list) > 0)
        add_line(symbols, line);
    spans_sort(&symbols->functions);
}

void kernel_symbols_deinit(struct kernel_symbols *symbols)
{
    vec_deinit(&symbols->functions);
    vec_deinit(&symbols->names);
}

const char *kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address)
{
    const struct span *function = spans_find(&symbols->functions, address - symbols->base);
    return function ? symbols->names.items + function->value : NULL;
}
