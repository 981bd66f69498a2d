/* libdw's view of an ELF file that nobody vouches for. */
#pragma once

#include "elf/file.h"

#include <elfutils/libdw.h>

/*
 * NULL if `file` is, or if its DWARF cannot be read, which is then the file's problem. Call
 * dwarf_end() on it before destroying the file.
 */
Dwarf *elf_file_open_dwarf(struct elf_file *file);

/*
 * The bytes of a unit's line table, which libdw would read whole, into as much as 130 times the
 * memory. Zero if it has none.
 */
uint64_t elf_line_table_size(Dwarf *dwarf, Dwarf_Die *unit);
