/* From a linker's symbol to the name that a programmer knows the function by. */
#pragma once

#include <stdbool.h>

#define FUNCTION_NAME_MAX 1024

/* Whether it is in the form that C++ or Rust gives. */
bool symbol_is_mangled(const char *symbol);

/*
 * A name to free(). C++ and Rust are demangled, without parameters or hashes. Symbol versions and
 * the suffixes of a compiler's clones (.cold, .isra.0) are dropped. A longer name than
 * FUNCTION_NAME_MAX bytes is cut there, and ends in "...". A symbol that would take the demangler
 * too long stays as it is.
 */
char *function_name(const char *symbol);
