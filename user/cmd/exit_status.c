#include "cmd/exit_status.h"

#include <stdarg.h>

#include "base/text.h"

int usage_error(const char *command, const char *format, ...)
{
    char text[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    message("%s. See 'rbpf %s%s--help'", text, command ? command : "", command ? " " : "");
    return STATUS_USAGE;
}

int command_failed(const struct error *err)
{
    message("%s", err->message);
    return STATUS_FAILED;
}
