#include "context/sql_tokens.h"

#include <string.h>

/*
 * Each skip_ function moves past one token or comment. It returns false if that has no end, or
 * more than one.
 */
struct lexer {
    const char *at;
    const char *end;
    enum sql_dialect dialect;
};

/* A NUL past the end. */
static char peek(const struct lexer *lexer, size_t ahead)
{
    return ahead < (size_t)(lexer->end - lexer->at) ? lexer->at[ahead] : (char)0;
}

static bool sees(const struct lexer *lexer, const char *pair)
{
    return peek(lexer, 0) == pair[0] && peek(lexer, 1) == pair[1];
}

static bool may_be(const struct lexer *lexer, enum sql_dialect dialect)
{
    return lexer->dialect == dialect || lexer->dialect == SQL_ANY;
}

static bool is_among(char c, const char *set)
{
    return c && strchr(set, c);
}

static bool is_space(char c)
{
    return is_among(c, " \t\n\r\f\v");
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_multibyte(char c)
{
    return (unsigned char)c >= 0x80;
}

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_multibyte(c);
}

static bool is_letter_or_digit(char c)
{
    return is_letter(c) || is_digit(c);
}

static bool is_in_word(char c)
{
    return is_letter_or_digit(c) || c == '$';
}

static void skip_while(struct lexer *lexer, bool (*belongs)(char))
{
    while (belongs(peek(lexer, 0)))
        lexer->at++;
}

/* Whether the symbol at `at` may be the second byte of a character. SQLite reads only UTF-8. */
static bool may_be_second_byte(const struct lexer *lexer, const char *at)
{
    return lexer->dialect != SQL_SQLITE && is_multibyte(at[-1]) && is_among(*at, "@[\\]^`{|}~");
}

static bool skip_line_comment(struct lexer *lexer)
{
    /* To MySQL, --1 is a number. */
    if (sees(lexer, "--") && may_be(lexer, SQL_MYSQL) && !is_space(peek(lexer, 2)))
        return false;
    /* To PostgreSQL, # is an operator. */
    if (*lexer->at == '#' && lexer->dialect != SQL_MYSQL)
        return false;
    for (; lexer->at < lexer->end && *lexer->at != '\n'; lexer->at++) {
        /* Each of these ends the comment for some databases. */
        if (!*lexer->at || (*lexer->at == '\r' && peek(lexer, 1) != '\n'))
            return false;
    }
    return true;
}

static bool skip_block_comment(struct lexer *lexer)
{
    lexer->at += 2;
    /* MySQL reads these as SQL, in which a string or a comment may hide the first end. */
    bool holds_sql =
        may_be(lexer, SQL_MYSQL) && (is_among(peek(lexer, 0), "!+") || sees(lexer, "M!"));
    for (size_t depth = 1; depth;) {
        if (sees(lexer, "*/")) {
            depth--;
            lexer->at += 2;
        } else if (sees(lexer, "/*")) {
            if (lexer->dialect != SQL_POSTGRESQL)
                return false;
            depth++;
            lexer->at += 2;
        } else if (!peek(lexer, 0) ||
                   (holds_sql && (is_among(*lexer->at, "'\"`#") || sees(lexer, "--")))) {
            return false;
        } else {
            lexer->at++;
        }
    }
    return true;
}

enum escapes {
    ESCAPES_NEVER,
    ESCAPES_MAYBE,
    ESCAPES_ALWAYS
};

static bool skip_string(struct lexer *lexer, enum escapes escapes)
{
    char quote = *lexer->at++;
    for (; lexer->at < lexer->end; lexer->at++) {
        if (*lexer->at != quote)
            continue;
        const char *backslashes = lexer->at;
        while (escapes != ESCAPES_NEVER && backslashes[-1] == '\\')
            backslashes--;
        if (may_be_second_byte(lexer, backslashes))
            return false;
        if ((lexer->at - backslashes) % 2) {
            if (escapes == ESCAPES_MAYBE)
                return false;
        } else if (peek(lexer, 1) == quote) {
            lexer->at++;
        } else {
            /* In 'O'Brien', the program forgot to escape a value. */
            lexer->at++;
            return !is_letter_or_digit(peek(lexer, 0));
        }
    }
    return false;
}

static bool skip_plain_string(struct lexer *lexer)
{
    return skip_string(lexer, lexer->dialect == SQL_SQLITE ? ESCAPES_NEVER : ESCAPES_MAYBE);
}

/* A name with an apostrophe is more likely a quote that was left open before a string. */
static bool skip_quoted_name(struct lexer *lexer, char closer)
{
    for (lexer->at++; peek(lexer, 0) && *lexer->at != '\''; lexer->at++) {
        if (*lexer->at != closer)
            continue;
        if (may_be_second_byte(lexer, lexer->at))
            return false;
        lexer->at++;
        if (closer == ']' || peek(lexer, 0) != closer)
            return true;
    }
    return false;
}

/* Whether one word, which is no number, is all that lies between this bracket and its closer. */
static bool encloses_word(const struct lexer *lexer, char closer)
{
    struct lexer inside = {lexer->at + 1, lexer->end, lexer->dialect};
    if (!is_letter(peek(&inside, 0)))
        return false;
    skip_while(&inside, is_letter_or_digit);
    return peek(&inside, 0) == closer;
}

/* $1, SQLite's $name, or PostgreSQL's $tag$text$tag$. */
static bool skip_dollar(struct lexer *lexer)
{
    const char *tag = lexer->at++;
    bool is_numbered = is_digit(peek(lexer, 0));
    skip_while(lexer, is_numbered ? is_digit : is_letter_or_digit);
    if (peek(lexer, 0) != '$')
        return is_numbered ? !is_letter(peek(lexer, 0)) : lexer->dialect == SQL_SQLITE;
    if (lexer->dialect != SQL_POSTGRESQL || is_numbered)
        return false;
    size_t tag_length = (size_t)(++lexer->at - tag);
    const char *closer = memmem(lexer->at, (size_t)(lexer->end - lexer->at), tag, tag_length);
    if (closer)
        lexer->at = closer + tag_length;
    return closer;
}

/* Letters belong to it, for 0xFF, 1e-9 and 1_000. */
static bool skip_number(struct lexer *lexer)
{
    do {
        lexer->at++;
    } while (is_letter_or_digit(peek(lexer, 0)) || peek(lexer, 0) == '.' ||
             (is_among(lexer->at[-1], "eE") && is_among(peek(lexer, 0), "+-") &&
              is_digit(peek(lexer, 1))));
    /* MySQL's names may begin with a digit, and go on with a $. */
    return peek(lexer, 0) != '$';
}

/* A word, or a string with a prefix: E'', N'', X'', B'', U&'', _utf8mb4'' or Oracle's q'[]'. */
static bool skip_word(struct lexer *lexer, enum sql_token_kind *kind)
{
    const char *word = lexer->at;
    skip_while(lexer, is_in_word);
    bool is_one_letter = lexer->at - word == 1;
    if (is_one_letter && is_among(*word, "uU") && sees(lexer, "&'"))
        lexer->at++;
    if (peek(lexer, 0) != '\'' ||
        !(is_one_letter || *word == '_' || is_among(lexer->at[-1], "qQ"))) {
        *kind = SQL_WORD;
        return true;
    }
    if (is_among(lexer->at[-1], "qQ"))
        return false;
    if (is_one_letter && is_among(*word, "eE") && lexer->dialect == SQL_POSTGRESQL)
        return skip_string(lexer, ESCAPES_ALWAYS);
    return skip_plain_string(lexer);
}

/* At one of " ` [ */
static bool skip_enclosed(struct lexer *lexer, enum sql_token_kind *kind)
{
    char opener = *lexer->at;
    char closer = opener == '[' ? (char)']' : opener;
    if (opener == '"' && may_be(lexer, SQL_MYSQL))
        return skip_plain_string(lexer);
    if (opener == '"' && lexer->dialect == SQL_SQLITE) {
        const char *start = lexer->at;
        bool has_end = skip_plain_string(lexer);
        size_t length = (size_t)(lexer->at - start);
        if (has_end && !memchr(start, 0, length) && !memchr(start, '\'', length))
            *kind = SQL_NAME_OR_STRING;
        return has_end;
    }
    *kind = SQL_QUOTED_NAME;
    if (lexer->dialect == SQL_ANY ? !encloses_word(lexer, closer)
                                  : opener == '`' && lexer->dialect == SQL_POSTGRESQL)
        return false;
    return skip_quoted_name(lexer, closer);
}

static bool sees_named_marker(const struct lexer *lexer, const char *text)
{
    if (*lexer->at == '@')
        return lexer->dialect == SQL_SQLITE;
    bool is_cast = lexer->at > text && lexer->at[-1] == ':';
    return *lexer->at == ':' && !is_cast && is_letter(peek(lexer, 1)) && peek(lexer, 2) != '\'';
}

/* Leaves `kind` as it is for a value. */
static bool skip_token(struct lexer *lexer, const char *text, enum sql_token_kind *kind)
{
    char first = *lexer->at;
    if (first == '\'')
        return skip_plain_string(lexer);
    if (first == '$')
        return skip_dollar(lexer);
    if (is_digit(first) || (first == '.' && is_digit(peek(lexer, 1))))
        return skip_number(lexer);
    if (is_letter(first))
        return skip_word(lexer, kind);
    if (first == '"')
        return skip_enclosed(lexer, kind);
    if (lexer->at > text && may_be_second_byte(lexer, lexer->at)) {
        *kind = SQL_SYMBOL;
        return false;
    }
    if (first == '`' || (first == '[' && may_be(lexer, SQL_SQLITE)))
        return skip_enclosed(lexer, kind);
    if (first == '?' || sees_named_marker(lexer, text)) {
        lexer->at++;
        skip_while(lexer, first == '?' ? is_digit : is_in_word);
        return true;
    }
    *kind = SQL_SYMBOL;
    lexer->at++;
    return first > ' ' && first != '\\' && first != 0x7f;
}

static bool sees_line_comment(const struct lexer *lexer)
{
    return sees(lexer, "--") || (*lexer->at == '#' && lexer->dialect != SQL_POSTGRESQL);
}

static bool skip_spaces_and_comments(struct lexer *lexer)
{
    for (;;) {
        skip_while(lexer, is_space);
        if (sees(lexer, "/*")) {
            if (!skip_block_comment(lexer))
                return false;
        } else if (lexer->at < lexer->end && sees_line_comment(lexer)) {
            if (!skip_line_comment(lexer))
                return false;
        } else {
            return true;
        }
    }
}

bool sql_split(sql_tokens *tokens, const char *text, size_t length, enum sql_dialect dialect)
{
    struct lexer lexer = {text, text + length, dialect};
    for (;;) {
        const char *last_end = lexer.at;
        if (!skip_spaces_and_comments(&lexer))
            return false;
        if (lexer.at == lexer.end)
            return true;

        struct sql_token token = {SQL_VALUE, lexer.at, .follows_space = lexer.at != last_end};
        bool has_end = skip_token(&lexer, text, &token.kind);
        token.length = (size_t)(lexer.at - token.text);
        if (token.kind == SQL_VALUE)
            vec_push(tokens, (struct sql_token){SQL_VALUE, "?", 1, token.follows_space});
        else if (has_end)
            vec_push(tokens, token);
        if (!has_end)
            return false;
    }
}
