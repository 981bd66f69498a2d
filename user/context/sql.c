#include "context/sql.h"

#include <strings.h>

#include "base/buffer.h"

enum sql_dialect sql_dialect_of_class(const char *name)
{
    static const struct {
        const char *name;
        enum sql_dialect dialect;
    } classes[] = {
        {"ActiveRecord::ConnectionAdapters::PostgreSQLAdapter", SQL_POSTGRESQL},
        {"ActiveRecord::ConnectionAdapters::PostGISAdapter", SQL_POSTGRESQL},
        {"ActiveRecord::ConnectionAdapters::Mysql2Adapter", SQL_MYSQL},
        {"ActiveRecord::ConnectionAdapters::TrilogyAdapter", SQL_MYSQL},
        {"ActiveRecord::ConnectionAdapters::SQLite3Adapter", SQL_SQLITE},
        {"PG::Connection", SQL_POSTGRESQL},
        {"Mysql2::Client", SQL_MYSQL},
        {"Trilogy", SQL_MYSQL},
        {"SQLite3::Database", SQL_SQLITE},
    };
    for (size_t i = 0; name && i < ARRAY_SIZE(classes); i++) {
        if (strcmp(name, classes[i].name) == 0)
            return classes[i].dialect;
    }
    return SQL_ANY;
}

/* Whether there is a token at `index`, and it is one of `choices`, which have spaces between them.
 */
static bool is_at(const sql_tokens *tokens, size_t index, const char *choices)
{
    if (index >= tokens->count)
        return false;
    const struct sql_token *token = &tokens->items[index];
    while (*choices) {
        size_t length = strcspn(choices, " ");
        if (length == token->length && strncasecmp(choices, token->text, length) == 0)
            return true;
        choices += length + (choices[length] == ' ');
    }
    return false;
}

static void make_value(struct sql_token *token)
{
    *token = (struct sql_token){SQL_VALUE, "?", 1, token->follows_space};
}

/* The end of the list's item that begins at `start`: a comma, a closing bracket or the last token.
 */
static size_t item_end(const sql_tokens *tokens, size_t start)
{
    size_t end = start;
    for (size_t depth = 0; end < tokens->count; end++) {
        if (!depth && is_at(tokens, end, ", ) ] ;"))
            break;
        depth += is_at(tokens, end, "( [");
        depth -= is_at(tokens, end, ") ]");
    }
    return end;
}

static void make_name(sql_tokens *tokens, size_t index)
{
    if (index < tokens->count && tokens->items[index].kind == SQL_NAME_OR_STRING)
        tokens->items[index].kind = SQL_QUOTED_NAME;
}

/* Finds those of SQLite's double-quoted words that stand where no string can. */
static void find_names(sql_tokens *tokens)
{
    for (size_t i = 0; i < tokens->count; i++) {
        if (is_at(tokens, i + 1, ".") || is_at(tokens, i - 1, ". JOIN UPDATE TABLE INDEX AS SET") ||
            (is_at(tokens, i - 1, "FROM") && !is_at(tokens, i - 2, "DISTINCT")) ||
            (is_at(tokens, i - 1, "INTO") && is_at(tokens, i - 2, "INSERT REPLACE IGNORE")))
            make_name(tokens, i);
        if (is_at(tokens, i, "INTO") && is_at(tokens, i + 2, "(")) {
            for (size_t column = i + 3; is_at(tokens, column - 1, "( ,"); column += 2)
                make_name(tokens, column);
        }
        if (is_at(tokens, i, "SET")) {
            for (size_t column = i + 1; is_at(tokens, column + 1, "="); column += 4) {
                make_name(tokens, column);
                if (!is_at(tokens, column + 3, ","))
                    break;
            }
        }
    }
}

static bool is_value(const sql_tokens *tokens, size_t index)
{
    return tokens->items[index].kind == SQL_NAME_OR_STRING ||
           is_at(tokens, index, "? TRUE FALSE") ||
           (is_at(tokens, index, "NULL") && !is_at(tokens, index - 1, "IS NOT"));
}

/* Whether the last token is the sign of a number that follows, rather than an operator. */
static bool ends_in_sign(const sql_tokens *tokens)
{
    return is_at(tokens, tokens->count - 1, "- +") &&
           is_at(
               tokens, tokens->count - 2,
               "( [ , = < > + - * / % SELECT WHERE AND OR NOT BETWEEN WHEN THEN ELSE LIMIT OFFSET");
}

/* Makes one "?" of each value, with its sign, and of strings that follow one another. */
static void merge_values(sql_tokens *tokens)
{
    sql_tokens merged = {.items = tokens->items};
    for (size_t i = 0; i < tokens->count; i++) {
        merged.items[merged.count++] = tokens->items[i];
        if (!is_value(&merged, merged.count - 1))
            continue;
        merged.count--;
        if (!ends_in_sign(&merged) && !is_at(&merged, merged.count - 1, "?"))
            merged.count++;
        make_value(&merged.items[merged.count - 1]);
    }
    tokens->count = merged.count;
}

static bool are_equal(const struct sql_token *a, const struct sql_token *b, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (a[i].length != b[i].length || memcmp(a[i].text, b[i].text, a[i].length) != 0)
            return false;
    }
    return true;
}

/* The end of the items that repeat the one from `first` to `end`. The last may be cut short. */
static size_t repeats_end(const sql_tokens *tokens, size_t first, size_t end)
{
    size_t length = end - first;
    while (is_at(tokens, end, ",")) {
        size_t next_end = item_end(tokens, end + 1);
        size_t next_length = next_end - end - 1;
        bool fits = next_length == length || (next_length < length && next_end == tokens->count);
        if (!fits || !are_equal(tokens->items + first, tokens->items + end + 1, next_length))
            break;
        end = next_end;
    }
    return end;
}

/* The index after the bracket that closes the one at `opener`. */
static size_t group_end(const sql_tokens *tokens, size_t opener)
{
    size_t end = opener;
    do {
        end = item_end(tokens, end + 1);
    } while (is_at(tokens, end, ","));
    return end + (end < tokens->count);
}

static size_t rows_end(const sql_tokens *tokens, size_t end)
{
    while (is_at(tokens, end, ",") && is_at(tokens, end + 1, "("))
        end = group_end(tokens, end + 1);
    return end;
}

static void remove_tokens(sql_tokens *tokens, size_t start, size_t end)
{
    memmove(tokens->items + start, tokens->items + end,
            (tokens->count - end) * sizeof(*tokens->items));
    tokens->count -= end - start;
}

/* Keeps the first item of each list, since their number is as much data as their values are. */
static void collapse_lists(sql_tokens *tokens)
{
    for (size_t i = tokens->count; i--;) {
        if (is_at(tokens, i, "VALUES") && is_at(tokens, i + 1, "(")) {
            size_t end = group_end(tokens, i + 1);
            remove_tokens(tokens, end, rows_end(tokens, end));
        } else if (is_at(tokens, i, "IN ARRAY") && is_at(tokens, i + 1, "( [")) {
            size_t end = item_end(tokens, i + 2);
            remove_tokens(tokens, end, repeats_end(tokens, i + 2, end));
        }
    }
}

/* The last word may be a part of TRUE, or a string's prefix, and a last symbol may begin a comment.
 */
static void drop_cut_token(sql_tokens *tokens, const char *end)
{
    if (tokens->count && tokens->items[tokens->count - 1].kind != SQL_VALUE) {
        const struct sql_token *last = &tokens->items[tokens->count - 1];
        tokens->count -=
            last->text + last->length == end && !is_at(tokens, tokens->count - 1, "( )");
    }
}

static char *join(const sql_tokens *tokens, bool is_whole)
{
    byte_buffer text = {0};
    vec_for_each (token, tokens) {
        if (token->follows_space && text.count)
            buffer_bytes(&text, " ", 1);
        buffer_bytes(&text, token->text, token->length);
    }
    const char *ending = is_whole ? "" : text.count ? " ..." : "...";
    buffer_bytes(&text, ending, strlen(ending) + 1);
    return (char *)text.items;
}

char *sql_without_literals(const char *text, size_t length, bool is_cut, enum sql_dialect dialect)
{
    sql_tokens tokens = {0};
    bool is_whole = sql_split(&tokens, text, length, dialect) && !is_cut;
    if (is_cut)
        drop_cut_token(&tokens, text + length);
    find_names(&tokens);
    merge_values(&tokens);
    while (!is_whole && is_at(&tokens, tokens.count - 1, ", - +"))
        tokens.count--;
    collapse_lists(&tokens);
    char *result = join(&tokens, is_whole);
    vec_deinit(&tokens);
    return result;
}
