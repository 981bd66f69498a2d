/*
 * Reads a Ruby's environment through libc's `environ`. /proc/PID/environ will not do: it has only
 * what the process started with, and a title that is longer than the command line overwrites it.
 */
#pragma once

#include "base/vec.h"
#include "ruby/binary.h"

#define ENVIRONMENT_MAX_VARIABLES 32768
#define ENVIRONMENT_MAX_VALUE 65536

/* Where a process has `environ`, as its forks do too. All zeroes if that is not known. */
struct environment {
    uint64_t address;
    bool is_imported; /* the word at `address` points to it */
    uint64_t seen;    /* a hash of the variables' addresses, when they were last read */
};

struct environment environment_of(const struct ruby_image *image);

/*
 * Gives the value of each of `names`, to free(), or NULL if it is not set. Returns false, and gives
 * none, if no variable has been set since the last call, or if they cannot be read just now.
 */
bool environment_read(struct environment *environment, const struct memory *memory,
                      const char *const *names, size_t count, char **values);
