/* Tells which JIT a running Ruby has turned on, at its start or since. */
#pragma once

#include "ruby/binary.h"
#include "walk/memory.h"

/*
 * "yjit", "zjit", "mjit" or "rjit"; "on" where a stripped 4.0 does not say which; "unknown" if the
 * process could not be read; NULL for none.
 */
const char *ruby_jit(pid_t pid, const struct ruby_image *image, const struct memory *memory);
