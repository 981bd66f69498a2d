/*
 * Errors carry their message up to the one place that prints it. A function that can fail takes a
 * `struct error *` last, and returns false (or NULL) once it has filled it in.
 */
#pragma once

#include <stdbool.h>

struct error {
    int code; /* errno, or 0 when no system call is to blame */
    char message[1024];
};

/* Each returns false, so that a caller can `return fail(...)`. */
__attribute__((format(printf, 2, 3))) bool fail(struct error *err, const char *format, ...);

/* Appends ": " and the text of errno. */
__attribute__((format(printf, 2, 3))) bool fail_errno(struct error *err, const char *format, ...);

/* Puts what was being done, and ": ", before the message that `err` holds. */
__attribute__((format(printf, 2, 3))) bool fail_within(struct error *err, const char *format, ...);

/* Puts ". " and what to do next after the message that `err` holds. */
__attribute__((format(printf, 2, 3))) bool fail_advise(struct error *err, const char *format, ...);
