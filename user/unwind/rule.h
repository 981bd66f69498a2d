/* From call frame information to the walker's rules. This is where architectures differ. */
#pragma once

#include "unwind/cfi.h"

#define PLT_ENTRY_SIZE 16

/* _start has made its call within so many bytes. */
extern const uint64_t rule_entry_point_size;

/* The size of the first entry of a lazily bound PLT, which is the binder's. */
extern const uint64_t rule_plt_header_size;

/* The rule that says the same as `state`, or 0 if none can. */
uint32_t rule_for_state(const struct cfi_state *state);

/* The rule at a function's first instruction, with `pushed` words on the stack since. */
uint32_t rule_at_entry(int pushed);

/*
 * Each entry of a lazily bound PLT pushes a word partway through. If `state` is the expression that
 * linkers write for that, gives how many bytes into an entry the push has happened.
 */
bool rule_is_plt(const struct cfi_state *state, uint64_t *pushed_at);

/* The same number for a PLT that its linker left without such an expression; 0 for never. */
uint64_t rule_plt_pushed_at(const struct elf_file *file);
