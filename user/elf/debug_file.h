/* Separate debug files, looked for where gdb looks. */
#pragma once

#include "elf/file.h"

/*
 * Opens the ELF file at `path`, with `root` (a directory's descriptor) as "/": no link leads out of
 * it. Anything but a regular file is refused without being opened.
 */
struct elf_file *elf_file_open_in_root(int root, const char *path, struct error *err);

/*
 * The debug file of `file`, which its process knows as `path` under `root`, or NULL. It is sought
 * by build id, under `root` and then our own root, and by .gnu_debuglink. A file of another build
 * is passed over. `root` may be -1 once the process is gone. If there may be one that could not be
 * used, elf_file_problem() of `file` says why.
 */
struct elf_file *elf_find_debug_file(struct elf_file *file, int root, const char *path);

/*
 * The file into which dwz moved part of `file`'s DWARF, or NULL. It is sought in the same roots. If
 * `file` names one that is not found, that is its problem too.
 */
struct elf_file *elf_find_shared_debug_file(const struct elf_file *file, int root);
