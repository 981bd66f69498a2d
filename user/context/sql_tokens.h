/*
 * Splits SQL into tokens, and leaves out its comments.
 *
 * Where a literal ends can depend on what the text does not show: the dialect, a setting such as
 * standard_conforming_strings or NO_BACKSLASH_ESCAPES, or an encoding such as Shift JIS, in which a
 * character's second byte may look like a backslash. A wrong guess would take every later literal
 * for SQL, so the tokens end at the first place that can be read in two ways.
 */
#pragma once

#include "base/vec.h"

#include <stdbool.h>

/* The marker that found the text may know which database it was for. */
enum sql_dialect {
    SQL_ANY,
    SQL_POSTGRESQL,
    SQL_MYSQL,
    SQL_SQLITE,
};

enum sql_token_kind {
    SQL_WORD,
    SQL_QUOTED_NAME,
    SQL_NAME_OR_STRING, /* SQLite takes "x" for a string if no column has that name */
    SQL_VALUE,          /* a literal or a bind marker; its text is "?" */
    SQL_SYMBOL,         /* one character */
};

struct sql_token {
    enum sql_token_kind kind;
    const char *text; /* without a NUL, in it or after it */
    size_t length;
    bool follows_space;
};

typedef VEC(struct sql_token) sql_tokens;

/* Appends to `tokens`, which then point into `text`. False if they end before the text does. */
bool sql_split(sql_tokens *tokens, const char *text, size_t length, enum sql_dialect dialect);
