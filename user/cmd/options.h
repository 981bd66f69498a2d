/*
 * A command's option table. It drives parsing, --help, the manual page and the completions.
 *
 * The rows are in the order of the help, and end with {0}. Every command also has -h and --help.
 *
 *     static const struct option_row options[] = {
 *         HELP_TEXT("Usage: rbpf stat [OPTIONS]\n\n"),
 *         OPTION_GROUP(target_options, struct summary, sampling),
 *         {'o', "output", "FILE", "write to FILE", SETS_TEXT(struct summary, path)},
 *         {0, "json", NULL, "print JSON", SETS_TRUE(struct summary, as_json)},
 *         {0, "sort", "self|total", "the order", CALLS(take_sort)},
 *         {0},
 *     };
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum option_action {
    ACTION_END,
    ACTION_HELP_ONLY,
    ACTION_GROUP,
    ACTION_TRUE,
    ACTION_FALSE,
    ACTION_TEXT,
    ACTION_DURATION,
    ACTION_SIZE,
    ACTION_CALL,
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order is that of the help. */
struct option_row {
    char letter;       /* or 0 */
    const char *name;  /* without its dashes; NULL in a row that is no flag */
    const char *value; /* NULL if it takes none. PID, FILE, DIR, PATH and a|b get completions. */
    const char *help;  /* a line end in it begins a further line */

    /* The macros below fill these in. */
    enum option_action action;
    size_t offset;
    bool (*take)(void *settings, char *value, struct error *err);
    const struct option_row *group;
};

// clang-format off
/* It does not compile if the field has another type. */
#define SETS(what, field_type, type, field) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */ \
    .action = (what), .offset = _Generic(((type *)0)->field, field_type: offsetof(type, field))

/* What a flag does to a field of the settings, which are a `type`. */
#define SETS_TRUE(type, field) SETS(ACTION_TRUE, bool, type, field)
#define SETS_FALSE(type, field) SETS(ACTION_FALSE, bool, type, field)
#define SETS_TEXT(type, field) SETS(ACTION_TEXT, const char *, type, field)
#define SETS_DURATION(type, field) SETS(ACTION_DURATION, uint64_t, type, field)
#define SETS_SIZE(type, field) SETS(ACTION_SIZE, uint64_t, type, field)

/* The function gets the settings, or one field of them. Its error must name the flag. */
#define CALLS(function) .action = ACTION_CALL, .take = (function)
#define CALLS_ON(function, type, field) CALLS(function), .offset = offsetof(type, field)

/* For a second line of help on a flag that another row takes. */
#define HELP_ONLY .action = ACTION_HELP_ONLY

/* Whole rows: lines that the help shows as they are, and a table whose settings are `field`. */
#define HELP_TEXT(lines) {.help = (lines), HELP_ONLY}
#define OPTION_GROUP(rows, type, field) \
    {.action = ACTION_GROUP, .group = (rows), .offset = offsetof(type, field)}

/* A table whose settings are the same as this one's. */
#define OPTION_ROWS(rows) {.action = ACTION_GROUP, .group = (rows)}
// clang-format on

/* As the only argument of rbpf or of a command, it prints rows for packaging/manual to read. */
#define HELP_TABLE_FLAG "--help=table"

enum operand_order {
    OPERANDS_ANYWHERE,
    OPERANDS_LAST, /* the first operand ends the options, as a COMMAND must */
};

/*
 * Fills in `settings`, and returns the operands: the end of argv, up to its NULL. Values point into
 * argv. It exits after it has printed the help, or a message about a wrong option.
 */
char **options_parse(const struct option_row *rows, void *settings, int argc, char **argv,
                     enum operand_order order);
