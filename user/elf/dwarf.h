/* libdw's view of an ELF file that nobody vouches for. */
#pragma once

#include "base/reader.h"
#include "elf/file.h"

#include <elfutils/libdw.h>

/*
 * NULL if `file` is, or if its DWARF cannot be read, which is then the file's problem. Call
 * dwarf_end() on it before destroying the file.
 */
Dwarf *elf_file_open_dwarf(struct elf_file *file);

/* The decompressed bytes that libdw has for a name such as "debug_line". Empty if it has none. */
struct reader elf_dwarf_section(Dwarf *dwarf, const char *name);
