/* Converts the VM's types from DWARF to BTF. */
#pragma once

#include "elf/file.h"

struct btf;

/*
 * The structs and constants that members.h names, as far as the file's unit "vm.c" describes them;
 * for btf__free(). NULL if it has no such unit, or one too large to read to its end. Further debug
 * files are sought under `root`.
 */
struct btf *btf_from_dwarf(struct elf_file *file, int root);
