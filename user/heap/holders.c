#include "heap/holders.h"

#include "base/compare.h"
#include "base/text.h"

/* Paths that differ only in the VM's own objects read the same, so more are named than are kept. */
#define MAX_PATHS_NAMED (4 * MAX_CHAINS)

/* The paths of one root to one kind. */
struct group {
    const struct path *const *paths; /* largest first */
    size_t count;
    const char *name;
    struct amount amount;
};

typedef VEC(struct group) group_list;

struct source {
    const struct path_tree *paths;
    const struct ruby *ruby;
};

static int largest_first(struct amount a, struct amount b)
{
    return compare_numbers(all_bytes(b), all_bytes(a))
               ?: compare_numbers(all_objects(b), all_objects(a));
}

static int compare_paths(const void *left, const void *right)
{
    const struct path *a = *(const struct path *const *)left,
                      *b = *(const struct path *const *)right;
    return compare_numbers(a->kind, b->kind) ?: compare_numbers(a->root, b->root) ?: largest_first(a->amount, b->amount) ?: (a > b) - (a < b);
}

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    return largest_first(a->amount, b->amount) ?: strcmp(a->name, b->name);
}

static int compare_chains(const void *left, const void *right)
{
    const struct chain *a = left, *b = right;
    return largest_first(a->amount, b->amount) ?: strcmp(a->text, b->text);
}

static void add_chain(struct holder *holder, char *text, struct amount amount)
{
    vec_for_each (chain, &holder->chains) {
        if (text_equal(chain->text, text)) {
            amount_add(&chain->amount, amount);
            free(text);
            return;
        }
    }
    vec_push(&holder->chains, (struct chain){text, amount});
}

static void add_chains(const struct source *source, struct holder *holder,
                       const struct group *group)
{
    for (size_t i = 0; i < group->count && i < MAX_PATHS_NAMED; i++) {
        uint32_t path = (uint32_t)(group->paths[i] - source->paths->list.items);
        add_chain(holder, path_tree_text(source->paths, source->ruby, path),
                  group->paths[i]->amount);
    }
    vec_sort(&holder->chains, compare_chains);
    while (holder->chains.count > MAX_CHAINS)
        free(holder->chains.items[--holder->chains.count].text);
}

/* A buffer may have grown between the count and the search. */
static uint64_t what_is_left(uint64_t whole, uint64_t part)
{
    return whole > part ? whole - part : 0;
}

static void add_groups(const struct source *source, struct census_class *class, group_list *groups)
{
    struct amount held = {0};
    vec_sort(groups, compare_groups);
    vec_for_each (group, groups) {
        amount_add(&held, group->amount);
        if (class->holders.count == MAX_HOLDERS) {
            class->other_holders++;
            amount_add(&class->other_held, group->amount);
            continue;
        }
        struct holder holder = {.path = xstrdup(group->name), .amount = group->amount};
        add_chains(source, &holder, group);
        vec_push(&class->holders, holder);
    }
    struct amount *unknown = &class->unknown.amount;
    *unknown = amount_less(class->amount, held);
    unknown->bytes = unknown->objects ? what_is_left(class->amount.bytes, held.bytes) : 0;
    unknown->young_bytes =
        unknown->young_objects ? what_is_left(class->amount.young_bytes, held.young_bytes) : 0;
}

static struct group next_group(const struct source *source, const struct path *const *first,
                               const struct path *const *end)
{
    struct group group = {.paths = first,
                          .name = path_tree_root_name(source->paths, (*first)->root)};
    for (const struct path *const *path = first;
         path < end && (*path)->kind == (*first)->kind && (*path)->root == (*first)->root; path++) {
        amount_add(&group.amount, (*path)->amount);
        group.count++;
    }
    return group;
}

static void add_largest(struct census *census, const struct path_tree *paths, uint32_t unknown)
{
    group_list roots = {0};
    vec_reserve(&roots, paths->roots.count);
    for (size_t name = 0; name < paths->roots.count; name++)
        vec_push(&roots, (struct group){.name = paths->root_names.texts.items[name] ?: ""});
    vec_for_each (path, &paths->list)
        if (path->parent && path->root != unknown)
            amount_add(&roots.items[paths->list.items[path->root].label].amount, path->amount);
    vec_sort(&roots, compare_groups);
    vec_for_each (root, &roots)
        if (census->holders.count < MAX_HOLDERS && all_objects(root->amount))
            vec_push(&census->holders,
                     (struct holder){.path = xstrdup(root->name), .amount = root->amount});
    vec_deinit(&roots);
}

void census_add_holders(struct census *census, const struct path_tree *paths,
                        const struct ruby *ruby, uint32_t unknown)
{
    const struct source source = {paths, ruby};
    VEC(const struct path *) used = {0};
    vec_reserve(&used, paths->list.count);
    vec_for_each (path, &paths->list)
        if (all_objects(path->amount))
            vec_push(&used, path);
    vec_sort(&used, compare_paths);

    const struct path *const *next = used.items, *const *end = used.items + used.count;
    group_list groups = {0};
    for (uint32_t kind = 1; kind <= census->classes.count; kind++) {
        struct census_class *class = &census->classes.items[kind - 1];
        groups.count = 0;
        while (next < end && (*next)->kind == kind) {
            struct group group = next_group(&source, next, end);
            if ((*next)->root == unknown)
                add_chains(&source, &class->unknown, &group);
            else
                vec_push(&groups, group);
            next += group.count;
        }
        add_groups(&source, class, &groups);
        amount_add(&census->unknown, class->unknown.amount);
    }
    vec_deinit(&groups);
    vec_deinit(&used);
    add_largest(census, paths, unknown);
    census->has_holders = true;
}
