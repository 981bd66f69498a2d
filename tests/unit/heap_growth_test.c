#include <criterion/criterion.h>
#include <string.h>

#include "heap/growth.h"
#include "heap/load.h"

static struct error err;

/* The text has single quotes for double ones. */
static bool parse(struct census *census, const char *text)
{
    AUTO_FREE char *json = xstrdup(text);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    AUTO_FCLOSE FILE *file = fmemopen(json, strlen(json), "r");
    return census_read(census, file, &err);
}

static void parse_classes(struct census *census, const char *classes)
{
    AUTO_FREE char *text = xasprintf("{'version': 1, 'classes': [%s]}", classes);
    cr_assert(parse(census, text), "%s", err.message);
}

#define COMPARE(before, after)                         \
    CLEANUP(census_deinit) struct census earlier, now; \
    parse_classes(&earlier, before);                   \
    parse_classes(&now, after);                        \
    CLEANUP(growth_deinit) struct growth growth;       \
    growth_init(&growth, &earlier, &now)

Test(heap_growth, classes_come_go_and_stay)
{
    COMPARE("{'name': 'Gone', 'objects': 2, 'bytes': 80}, {'name': 'Same', 'objects': 1}",
            "{'name': 'Same', 'objects': 1}, {'name': 'New', 'objects': 3, 'bytes': 120}");
    cr_assert_eq(growth.classes.count, 2);
    cr_assert_str_eq(growth.classes.items[0].name, "New");
    cr_assert_eq(growth.classes.items[0].live_bytes, 120);
    cr_assert_str_eq(growth.classes.items[1].name, "Gone");
    cr_assert_eq(growth.classes.items[1].live_objects, -2);
    cr_assert_eq(growth.change.objects, 1);
}

Test(heap_growth, the_chain_is_the_one_that_grew_not_the_largest)
{
    COMPARE("{'name': 'A', 'objects': 9, 'holders': [{'path': 'R', 'objects': 9, 'bytes': 90,"
            " 'chains': [{'chain': 'large', 'objects': 9, 'bytes': 90}]}]}",
            "{'name': 'A', 'objects': 11, 'holders': [{'path': 'R', 'objects': 11, 'bytes': 110,"
            " 'chains': [{'chain': 'large', 'objects': 9, 'bytes': 90},"
            "            {'chain': 'small', 'objects': 2, 'bytes': 20}]}]}");
    const struct holder_growth *holder = growth.classes.items[0].holders.items;
    cr_assert_str_eq(holder->chain, "small");
    cr_assert(holder->change.objects == 2 && !holder->is_at_most);
}

Test(heap_growth, a_holder_that_may_have_been_unlisted_has_a_bound)
{
    COMPARE("{'name': 'A', 'objects': 9, 'other_holders': {'count': 1},"
            " 'holders': [{'path': 'Listed', 'objects': 5, 'bytes': 50}]}",
            "{'name': 'A', 'objects': 17, 'holders': [{'path': 'Large', 'objects': 8, 'bytes': 80},"
            " {'path': 'Listed', 'objects': 5, 'bytes': 50},"
            " {'path': 'Small', 'objects': 4, 'bytes': 40}]}");
    cr_assert_eq(growth.classes.items[0].holders.count, 1);
    cr_assert_str_eq(growth.classes.items[0].holders.items[0].path, "Large");
    cr_assert(growth.classes.items[0].holders.items[0].is_at_most);
}

Test(heap_growth, a_file_that_is_no_census_says_why)
{
    static const char *const cases[][2] = {
        {"{'version': 1, 'classes': [", "not JSON"},
        {"[]", "no list of \"classes\""},
        {"{'version': 2, 'classes': []}", "version 2"},
        {"{'version': 1, 'classes': [7]}", "in class 1: \"name\" is missing"},
        {"{'version': 1, 'classes': [{'name': 'A'}]}", "\"objects\" is missing"},
        {"{'version': 1, 'classes': [{'name': 'A', 'objects': -1}]}", "\"objects\" is not a count"},
        {"{'version': 1, 'classes': [{'name': 'A', 'objects': 1, 'holders': [{}]}]}", "holder 1"},
        {"{'version': 1, 'classes': [{'name': 'A', 'objects': 1}, {'name': 'A', 'objects': 1}]}",
         "the class A twice"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        CLEANUP(census_deinit) struct census census;
        cr_assert_not(parse(&census, cases[i][0]));
        cr_assert(strstr(err.message, cases[i][1]), "%s", err.message);
    }
}
