#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 2, 0))) static void append_list(struct error *err, const char *format,
                                                              va_list args)
{
    size_t used = strlen(err->message);
    vsnprintf(err->message + used, sizeof(err->message) - used, format, args);
}

__attribute__((format(printf, 2, 3))) static void append(struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    append_list(err, format, args);
    va_end(args);
}

bool fail(struct error *err, const char *format, ...)
{
    *err = (struct error){0};
    va_list args;
    va_start(args, format);
    append_list(err, format, args);
    va_end(args);
    return false;
}

bool fail_errno(struct error *err, const char *format, ...)
{
    *err = (struct error){.code = errno};
    va_list args;
    va_start(args, format);
    append_list(err, format, args);
    va_end(args);
    append(err, ": %s", strerror(err->code));
    return false;
}

bool fail_within(struct error *err, const char *format, ...)
{
    struct error cause = *err;
    err->message[0] = '\0';
    va_list args;
    va_start(args, format);
    append_list(err, format, args);
    va_end(args);
    append(err, ": %s", cause.message);
    return false;
}

bool fail_advise(struct error *err, const char *format, ...)
{
    append(err, ". ");
    va_list args;
    va_start(args, format);
    append_list(err, format, args);
    va_end(args);
    return false;
}
