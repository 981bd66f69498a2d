/* Recognises a program that holds a Ruby by its strings, for when no symbol tells. */
#pragma once

#include "elf/symtab.h"

/*
 * Gives its version, such as "3.4.8", if `symbols->file` is such a program. Most others are told by
 * their headers, and of none is more than 16 MiB read.
 */
bool ruby_signature_find(const struct elf_symbols *symbols, char *version, size_t size);
