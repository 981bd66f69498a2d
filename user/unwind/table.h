/* A file's unwind table: its .eh_frame as rows in the form of include/unwind.h. */
#pragma once

#include "elf/eh_frame.h"
#include "unwind/rows.h"

/*
 * Each fills the empty `rows`. They start at address 0, and code that nothing describes has rule 0.
 * They stay empty if no code is described, or if there would be more than UNWIND_MAX_ROWS.
 */
void unwind_table_build(unwind_words *rows, const struct elf_file *file);
void unwind_table_build_from_frames(unwind_words *rows, struct eh_frame *frames);
