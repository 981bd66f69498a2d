/*
 * Finds the C functions behind an extension's methods, in a file that may have no symbols: a call
 * of rb_define_method() takes the address of a name, and that of one function.
 */
#pragma once

#include "elf/file.h"
#include "ruby/operands.h"

struct extension {
    operand_list operands;
    uint64_t code_start, code_size;
    uint64_t text_start, text_size;
    char *text; /* its constants */
};

struct extension_method {
    uint64_t function; /* as linked; zero if there is no such method */
    size_t place;      /* of its definition, among the operands */
};

/* It comes out empty if the file lacks the sections. */
void extension_init(struct extension *extension, const struct elf_file *file);
void extension_deinit(struct extension *extension);

/* Classes are not known, so of several methods of that name, it is the one nearest to `place`. */
struct extension_method extension_find_method(const struct extension *extension, const char *name,
                                              size_t place);
