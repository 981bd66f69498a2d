/* Rules for the code that a file's call frame information leaves out, from its instructions. */
#pragma once

#include "elf/file.h"
#include "unwind/rows.h"

/*
 * `rows` is the file's whole table, or empty. `gaps` has the stretches between its functions, in
 * order: a start in the upper half of a word, and an end in the lower. A function that is described
 * in a way which no rule can express is in none.
 */
void undescribed_add_rules(unwind_words *rows, const unwind_words *gaps,
                           const struct elf_file *file);
