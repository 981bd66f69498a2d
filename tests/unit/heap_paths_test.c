#include <criterion/criterion.h>

#include "heap/path_tree.h"

#define KINDS 1000

static struct kinds kinds;
static struct path_tree paths;
static uint32_t root;

static void set_up(void)
{
    kinds_init(&kinds);
    for (unsigned i = 1; i <= KINDS; i++) {
        AUTO_FREE char *name = xasprintf("C%u", i);
        strings_intern(&kinds.names, name, strlen(name));
        vec_push(&kinds.list, (struct kind){.type = CRUBY_T_OBJECT});
    }
    path_tree_init(&paths, &kinds);
    root = path_tree_root(&paths, "ROOT");
}

static void tear_down(void)
{
    path_tree_deinit(&paths);
    kinds_deinit(&kinds);
}

TestSuite(heap_paths, .init = set_up, .fini = tear_down);

static uint32_t step(uint32_t from, uint32_t kind)
{
    return path_tree_step(&paths, from, &(struct reference){0}, kind);
}

static void assert_text(uint32_t path, const char *expected)
{
    AUTO_FREE char *text = path_tree_text(&paths, NULL, path);
    cr_assert_str_eq(text, expected);
}

Test(heap_paths, a_list_of_two_classes_is_folded)
{
    uint32_t path = root;
    for (unsigned i = 0; i < 100000; i++)
        path = step(path, 1 + i % 2);
    assert_text(step(path, 3), "ROOT -> C1 -> ... -> C1 -> C2 -> C3");
    cr_assert_lt(paths.list.count, 10);
}

Test(heap_paths, a_long_way_keeps_its_start_and_its_end)
{
    uint32_t path = root;
    for (unsigned kind = 1; kind <= KINDS; kind++)
        path = step(path, kind);
    AUTO_FREE char *text = path_tree_text(&paths, NULL, path);
    cr_assert(strstr(text, "ROOT -> C1 -> C2") && strstr(text, "C31 -> ... -> C1000"), "%s", text);
}

Test(heap_paths, past_the_limit_a_path_keeps_its_root_and_is_counted)
{
    uint32_t path = 0;
    for (unsigned first = 1; first <= KINDS; first++)
        for (unsigned second = 1; second <= KINDS; second++)
            path = step(step(root, first), second);
    assert_text(path, "ROOT -> ... -> C1000");
    assert_text(step(step(root, 1), 2), "ROOT -> C1 -> C2");
    cr_assert_gt(paths.shortened, KINDS * KINDS - MAX_FULL_PATHS);
    cr_assert_leq(paths.list.count, MAX_FULL_PATHS + 3 * KINDS);
}
