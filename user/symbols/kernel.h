/* The names of kernel functions, from a list in the form of /proc/kallsyms. */
#pragma once

#include "symbols/spans.h"

/* All zeroes is an empty one. */
struct kernel_symbols {
    uint64_t base;
    span_list functions; /* by their distance from `base`, to offsets in `names` */
    VEC(char) names;
};

/* Stays empty if the list hides its addresses, as kernel.kptr_restrict makes it. */
void kernel_symbols_read(struct kernel_symbols *symbols, FILE *list);
void kernel_symbols_deinit(struct kernel_symbols *symbols);

/* NULL if no function is known to hold `address`. */
const char *kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address);
