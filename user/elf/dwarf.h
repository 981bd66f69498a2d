/* libdw's view of an ELF file that nobody vouches for. */
#pragma once

#include "elf/file.h"

#include <elfutils/libdw.h>

/* NULL if `file` is, or has no DWARF. Call dwarf_end() on it before destroying the file. */
Dwarf *elf_file_open_dwarf(struct elf_file *file);
