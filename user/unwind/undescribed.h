/* Rules for the code that a file's call frame information leaves out, from its instructions. */
#pragma once

#include "elf/file.h"
#include "unwind/rows.h"

/* `rows` is the file's whole table, or empty. */
void undescribed_add_rules(unwind_words *rows, const struct elf_file *file);
