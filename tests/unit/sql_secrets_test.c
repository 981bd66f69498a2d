/*
 * Writes queries as a client would for each kind of server. Z and 7 occur in every literal and
 * comment, between all their other characters, and nowhere else.
 */
#include "context/sql.h"

#include <criterion/criterion.h>

#include "base/buffer.h"
#include "base/text.h"
#include "random.h"

#define SECRETS "Z7"
#define QUERIES_OF_EACH_SERVER 250

struct writer {
    enum sql_dialect dialect;
    bool has_escapes;  /* in plain strings */
    bool is_shift_jis; /* and otherwise UTF-8 */
    uint64_t seed;
    byte_buffer text;
};

static size_t below(struct writer *writer, size_t limit)
{
    return (size_t)(random_uniform(&writer->seed) * (double)limit);
}

#define PICK(writer, ...)                                   \
    ({                                                      \
        static const char *const choices[] = {__VA_ARGS__}; \
        choices[below(writer, ARRAY_SIZE(choices))];        \
    })

static void put(struct writer *writer, const char *text)
{
    buffer_bytes(&writer->text, text, strlen(text));
}

static const char *wide_character(struct writer *writer)
{
    return writer->is_shift_jis ? PICK(writer, "\x95\\", "\x83`", "\x81[", "\x82\xa0", "\xb1")
                                : PICK(writer, "\xc3\xa9", "\xe8\xa1\xa8");
}

static const char *awkward_text(struct writer *writer)
{
    return PICK(writer, "'", "'", "\"", "\\", "\\", "`", "$$", "$a$", "/*", "*/", "-- ", "#", "\n",
                "\r", "[", "]", " ", " ", ", ", ")", "?", "E'", ".");
}

static void put_escaped(struct writer *writer, const char *text, char quote, bool has_escapes)
{
    for (; *text; text++) {
        if (has_escapes && (*text == '\\' || (*text == quote && below(writer, 2))))
            put(writer, "\\");
        else if (*text == quote)
            buffer_bytes(&writer->text, text, 1);
        buffer_bytes(&writer->text, text, 1);
    }
}

static void put_string(struct writer *writer, const char *prefix, char quote, bool has_escapes)
{
    put(writer, prefix);
    buffer_bytes(&writer->text, &quote, 1);
    for (size_t left = below(writer, 7); left; left--) {
        size_t kind = below(writer, 12);
        if (kind == 0)
            buffer_bytes(&writer->text, "", 1);
        else if (kind < 3)
            put(writer, wide_character(writer));
        else if (kind < 7)
            put_escaped(writer, awkward_text(writer), quote, has_escapes);
        else
            put(writer, PICK(writer, "Z", " Z ", "7"));
    }
    buffer_bytes(&writer->text, &quote, 1);
}

/* Text that nothing can be escaped in, and so has none of the `banned` characters. */
static void put_raw(struct writer *writer, const char *opener, const char *banned,
                    const char *closer)
{
    put(writer, opener);
    for (size_t left = below(writer, 4); left; left--) {
        const char *piece = awkward_text(writer);
        put(writer, " Z");
        put(writer, strpbrk(piece, banned) ? wide_character(writer) : piece);
    }
    put(writer, " Z ");
    put(writer, closer);
}

static void put_value(struct writer *writer)
{
    size_t kind = below(writer, 8);
    if (kind < 2)
        put(writer,
            PICK(writer, "7", "-77", "7.", ".7", "7.7e-7", "7E+7", "7.e7", "0x7Z", "0b7", "7_7"));
    else if (kind == 2 && writer->dialect == SQL_POSTGRESQL)
        put_string(writer, PICK(writer, "E", "e"), '\'', true);
    else if (kind == 3 && writer->dialect == SQL_POSTGRESQL)
        put_raw(writer, "$$", "$", "$$");
    else if (kind == 4 && writer->dialect == SQL_POSTGRESQL)
        put_raw(writer, "$tag$", "", "$tag$");
    else if (kind < 5 && writer->dialect != SQL_POSTGRESQL)
        put_string(writer, "", '"', writer->has_escapes);
    else
        put_string(writer, PICK(writer, "", "", "", "N", "X", "b", "U&", "_sjis", "DATE"), '\'',
                   writer->has_escapes);
}

static void put_space(struct writer *writer)
{
    size_t kind = below(writer, 40);
    if (kind == 0) {
        put_raw(writer, "/*", "*", "*/");
    } else if (kind == 1 && writer->dialect == SQL_POSTGRESQL) {
        put_raw(writer, "/* Z /*", "*", "*/ Z */");
    } else if (kind == 2 && writer->dialect == SQL_POSTGRESQL) {
        put_raw(writer, "--Z", "\n\r", PICK(writer, "\n", "\r"));
    } else if (kind == 1 && writer->dialect == SQL_MYSQL) {
        put_raw(writer, "#", "\n", "\n");
    } else if (kind == 2 && writer->dialect == SQL_MYSQL) {
        put(writer, PICK(writer, "/*! ", "/*M!7 ", "/*+ "));
        put_value(writer);
        put(writer, " Z */");
    } else if (kind == 3) {
        put_raw(writer, "--", writer->dialect == SQL_POSTGRESQL ? "\n\r" : "\n", "\n");
    } else {
        put(writer, PICK(writer, " ", " ", "\n\t"));
    }
}

static void put_name(struct writer *writer)
{
    if (below(writer, 2)) {
        put(writer, PICK(writer, "a", "t1.b", "c$d$", "e"));
        put(writer, below(writer, 8) ? "" : wide_character(writer));
        return;
    }
    const char *quotes = writer->dialect == SQL_POSTGRESQL ? "\"\""
                         : writer->dialect == SQL_MYSQL    ? "``"
                                                           : PICK(writer, "\"\"", "``", "[]");
    buffer_bytes(&writer->text, quotes, 1);
    put(writer, "a");
    size_t kind = below(writer, 8);
    const char *piece = kind ? awkward_text(writer) : wide_character(writer);
    if (kind == 0)
        put(writer, piece);
    else if (kind == 1 && !strchr(piece, ']'))
        put_escaped(writer, piece, quotes[1], false);
    put(writer, quotes + 1);
}

static const char *an_operator(struct writer *writer)
{
    if (writer->dialect == SQL_POSTGRESQL && !below(writer, 8))
        return PICK(writer, " # ", " ? ", " @> ");
    if (writer->dialect == SQL_MYSQL && !below(writer, 8))
        return " --";
    return PICK(writer, "=", " = ", " < ", " LIKE ", "||");
}

static void put_query(struct writer *writer)
{
    writer->text.count = 0;
    put(writer, "SELECT a FROM b WHERE");
    for (size_t left = 1 + below(writer, 4); left; left--) {
        put_space(writer);
        put_name(writer);
        if (below(writer, 4)) {
            put(writer, an_operator(writer));
            put_value(writer);
        } else {
            bool is_array = writer->dialect == SQL_POSTGRESQL && below(writer, 2);
            put(writer, is_array ? " = ARRAY[" : " IN (");
            put_value(writer);
            put(writer, ",");
            put_space(writer);
            put_value(writer);
            put(writer, is_array ? "]" : ")");
        }
        put_space(writer);
        put(writer, left > 1 ? "AND" : "ORDER BY a");
    }
}

/* The copy has no byte to spare, so that a sanitizer sees a read past its end. */
static char *checked_result(const struct writer *writer, size_t length, bool is_cut,
                            enum sql_dialect dialect)
{
    AUTO_FREE char *text = memcpy(xmalloc(length), writer->text.items, length);
    char *result = sql_without_literals(text, length, is_cut, dialect);
    if (strpbrk(result, SECRETS))
        cr_assert_fail("in dialect %d, %s gave %s", dialect, text_printable(xstrndup(text, length)),
                       result);
    return result;
}

static void check_server(enum sql_dialect dialect, bool has_escapes, bool is_shift_jis)
{
    struct writer writer = {dialect, has_escapes, is_shift_jis, .seed = 13};
    size_t read_to_the_end = 0;
    for (size_t i = 0; i < QUERIES_OF_EACH_SERVER; i++) {
        put_query(&writer);
        for (size_t length = 1; length <= writer.text.count; length++) {
            free(checked_result(&writer, length, length % 2, dialect));
            free(checked_result(&writer, length, !(length % 2), SQL_ANY));
        }
        AUTO_FREE char *whole = checked_result(&writer, writer.text.count, false, dialect);
        read_to_the_end += text_ends_with(whole, "ORDER BY a");
    }
    /* Leaving everything out would hide the secrets too. */
    cr_expect_gt(read_to_the_end, QUERIES_OF_EACH_SERVER / 3);
    buffer_deinit(&writer.text);
}

Test(sql_secrets, none_leaves_a_query_for_postgresql)
{
    for (int settings = 0; settings < 4; settings++)
        check_server(SQL_POSTGRESQL, settings & 1, settings & 2);
}

Test(sql_secrets, none_leaves_a_query_for_mysql)
{
    for (int settings = 0; settings < 4; settings++)
        check_server(SQL_MYSQL, settings & 1, settings & 2);
}

Test(sql_secrets, none_leaves_a_query_for_sqlite)
{
    check_server(SQL_SQLITE, false, false);
}
