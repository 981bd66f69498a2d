#include "cmd/command.h"

#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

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

int next_option(int argc, char **argv, const struct option *options, const char *help,
                bool in_order)
{
    char letters[128];
    char *end = stpcpy(letters, in_order ? "+:" : ":");
    for (const struct option *option = options; option->name; option++) {
        if (option->val > CHAR_MAX || !isalpha(option->val))
            continue;
        *end++ = (char)option->val;
        end = stpcpy(end, option->has_arg == required_argument ? ":" : "");
    }

    int before = optind;
    int found = getopt_long(argc, argv, letters, options, NULL);
    if (found == 'h') {
        fputs(help, stdout);
        exit(STATUS_OK);
    }
    if (found != ':' && found != '?')
        return found;
    /* Within a cluster of short flags, optind has not moved on yet. */
    const char *word = argv[optind - 1];
    if (found == ':')
        usage_error(argv[0], "%s needs a value", word);
    else if (optind == before || !text_starts_with(word, "--"))
        usage_error(argv[0], "unknown option -%c", optopt);
    else if (optopt)
        usage_error(argv[0], "%.*s takes no value", (int)strcspn(word, "="), word);
    else
        usage_error(argv[0], "unknown or ambiguous option %s", word);
    exit(STATUS_USAGE);
}

int command_failed(const struct error *err)
{
    message("%s", err->message);
    return STATUS_FAILED;
}
