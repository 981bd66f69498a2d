#include "context/sql.h"

#include <criterion/criterion.h>

struct example {
    enum sql_dialect dialect;
    const char *query;
    const char *expected;
};

static void check(const struct example *examples, size_t count, bool is_cut)
{
    for (const struct example *example = examples; example < examples + count; example++) {
        AUTO_FREE char *result =
            sql_without_literals(example->query, strlen(example->query), is_cut, example->dialect);
        cr_expect_str_eq(result, example->expected, "%s gave %s", example->query, result);
    }
}

Test(sql, literals_and_bind_markers_become_question_marks)
{
    static const struct example examples[] = {
        {SQL_ANY, "SELECT * FROM posts WHERE id = 12", "SELECT * FROM posts WHERE id = ?"},
        {SQL_ANY, "a = 'it''s' OR b = '' OR c = 'x\\\\'", "a = ? OR b = ? OR c = ?"},
        {SQL_ANY, "f(1.5e-3, .5, 0xFF, 0b1, 1_000, -2, t1.c2-3)", "f(?, ?, ?, ?, ?, ?, t1.c2-?)"},
        {SQL_ANY, "a = TRUE, b = null WHERE c IS NOT NULL", "a = ?, b = ? WHERE c IS NOT NULL"},
        {SQL_ANY, "f(N'a', x'1F', B'1', _utf8mb4'a', DATE'a')", "f(?, ?, ?, ?, DATE?)"},
        {SQL_ANY, "a = $1 AND b = ? AND c = :c::text", "a = ? AND b = ? AND c = ?::text"},
        {SQL_POSTGRESQL, "f(E'a\\'b', U&'\\0061', 'a'\n'b')", "f(?, ?, ?)"},
        {SQL_POSTGRESQL, "f($$a'b$$, $t$ $$ $t$, a$b$) # c", "f(?, ?, a$b$) # c"},
        {SQL_MYSQL, "f(\"a\"\"b\", \"\\\\\", @c)", "f(?, ?, @c)"},
        {SQL_SQLITE, "f('a\\', ?2, @b, $c)", "f(?, ?, ?, ?)"},
    };
    check(examples, ARRAY_SIZE(examples), false);
}

Test(sql, quoted_names_stay_where_they_cannot_be_strings)
{
    static const struct example examples[] = {
        {SQL_POSTGRESQL, "SELECT \"a 1\"\"\" FROM \"b\"", "SELECT \"a 1\"\"\" FROM \"b\""},
        {SQL_MYSQL, "SELECT `a`.`b` FROM `a` WHERE \"c\"", "SELECT `a`.`b` FROM `a` WHERE ?"},
        {SQL_ANY, "SELECT \"a\".`b`, [c]", "SELECT ?.`b`, [c]"},
        {SQL_SQLITE,
         "SELECT \"a\".* FROM \"a\" WHERE \"a\".\"b\" = \"c\" OR [d] IS DISTINCT FROM \"e\"",
         "SELECT \"a\".* FROM \"a\" WHERE \"a\".\"b\" = ? OR [d] IS DISTINCT FROM ?"},
        {SQL_SQLITE, "INSERT INTO \"a\" (\"b\", \"c\") VALUES (\"d\", \"e\")",
         "INSERT INTO \"a\" (\"b\", \"c\") VALUES (?, ?)"},
        {SQL_SQLITE, "UPDATE \"a\" SET \"b\" = \"c\", \"d\" = ?",
         "UPDATE \"a\" SET \"b\" = ?, \"d\" = ?"},
    };
    check(examples, ARRAY_SIZE(examples), false);
}

Test(sql, comments_go_and_white_space_is_squeezed)
{
    static const struct example examples[] = {
        {SQL_ANY, "\n a -- it's\r\n\tb/*'*/c /*app='x'*/", "a b c"},
        {SQL_POSTGRESQL, "a /* b /* c */ d */ e --f", "a e"},
        {SQL_MYSQL, "a # b'\n/*!50000 c */ /*+ d(1) */ e", "a e"},
        {SQL_ANY, "/* nothing */", ""},
    };
    check(examples, ARRAY_SIZE(examples), false);
}

Test(sql, lists_of_any_length_are_one_query)
{
    static const struct example examples[] = {
        {SQL_ANY, "a IN (1, -2,'c', NULL) OR b in ($1)", "a IN (?) OR b in (?)"},
        {SQL_ANY, "(a, b) IN ((1, 2), (3, 4))", "(a, b) IN ((?, ?))"},
        {SQL_ANY, "a IN (b, c) AND d IN (SELECT 1, 2)", "a IN (b, c) AND d IN (SELECT ?, ?)"},
        {SQL_ANY, "VALUES (1, f(2)), (3, DEFAULT),(5, 6) RETURNING a",
         "VALUES (?, f(?)) RETURNING a"},
        {SQL_MYSQL, "a = VALUES(a), b = VALUES(b)", "a = VALUES(a), b = VALUES(b)"},
        {SQL_POSTGRESQL, "ARRAY['a'::uuid, 'b'::uuid]", "ARRAY[?::uuid]"},
    };
    check(examples, ARRAY_SIZE(examples), false);
}

Test(sql, what_can_be_read_in_two_ways_is_left_out_with_all_that_follows)
{
    static const struct example examples[] = {
        {SQL_MYSQL, "a = 'b\\' AND c = 'd'", "a = ? ..."},
        {SQL_POSTGRESQL, "a = E'\x95\\' AND c = 'd'", "a = ? ..."},
        {SQL_MYSQL, "a /*! 'b*/ c' */", "a ..."},
        {SQL_MYSQL, "a --'b\nc'", "a ..."},
        {SQL_ANY, "a # 'b\nc'", "a ..."},
        {SQL_ANY, "a /* b /* c */ d */", "a ..."},
        {SQL_ANY, "a = $$b$$ OR c", "a = ? ..."},
        {SQL_ANY, "a = q'[b' c]'", "a = ? ..."},
        {SQL_SQLITE, "a = 'O'Brien'", "a = ? ..."},
        {SQL_POSTGRESQL, "\"a = 'b' AND \"c\"", "..."},
    };
    check(examples, ARRAY_SIZE(examples), false);
}

Test(sql, a_list_is_one_query_wherever_it_is_cut)
{
    static const char *const lists[][3] = {
        {"a IN (1", ", -22, 'c,d', TRUE, 4e+5", "a IN (? ..."},
        {"VALUES (1, 'a')", ", (2, NULL), (-3, 'c')", "VALUES (?, ?) ..."},
    };
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
        for (int length = 0; length <= (int)strlen(lists[i][1]); length++) {
            AUTO_FREE char *query = xasprintf("%s%.*s", lists[i][0], length, lists[i][1]);
            check(&(struct example){SQL_ANY, query, lists[i][2]}, 1, true);
        }
    }
}

Test(sql, an_unknown_class_has_no_dialect)
{
    cr_expect_eq(sql_dialect_of_class("ActiveRecord::ConnectionAdapters::TrilogyAdapter"),
                 SQL_MYSQL);
    cr_expect_eq(sql_dialect_of_class("PostgreSQLToMySQLAdapter"), SQL_ANY);
    cr_expect_eq(sql_dialect_of_class(NULL), SQL_ANY);
}
