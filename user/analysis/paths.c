#include "analysis/paths.h"

#include <string.h>

#include "base/compare.h"

static int compare_names(const void *first, const void *second)
{
    const struct site *a = *(const struct site *const *)first;
    const struct site *b = *(const struct site *const *)second;
    return strcmp(a->name, b->name) ?: compare_numbers((uintptr_t)a, (uintptr_t)b);
}

/* Fills `paths->sites`, in order of name, and returns each site's index there. */
static uint32_t *rank_sites(struct paths *paths, const struct view *view, enum grouping grouping)
{
    const struct site *sites = view->sites.all.items;
    CLEANUP(buckets_deinit) struct buckets buckets;
    buckets_init(&buckets, &view->sites, grouping);
    for (size_t bucket = 1; bucket < buckets.sites.count; bucket++)
        vec_push(&paths->sites, &sites[buckets.sites.items[bucket]]);
    vec_sort(&paths->sites, compare_names);

    AUTO_FREE uint32_t *ranks = xcalloc(buckets.sites.count, sizeof(*ranks));
    for (uint32_t rank = 0; rank < paths->sites.count; rank++)
        ranks[buckets.of_site[paths->sites.items[rank] - sites]] = rank;
    for (size_t site = 0; site < view->sites.all.count; site++)
        buckets.of_site[site] = ranks[buckets.of_site[site]];
    return STEAL(buckets.of_site);
}

static void insert(id_list *list, size_t at, uint32_t id)
{
    vec_push(list, 0);
    memmove(list->items + at + 1, list->items + at, (list->count - 1 - at) * sizeof(id));
    list->items[at] = id;
}

static void unfold_row(const struct view *view, const struct row *row, unsigned flags,
                       id_list *sites)
{
    view_unfold(view, row->stack, sites);
    size_t root = view_root_depth(view, sites);
    if (root) {
        sites->count -= root;
        memmove(sites->items, sites->items + root, sites->count * sizeof(*sites->items));
    }
    if (!sites->count)
        vec_push(sites, view->sites.no_ruby);
    if ((flags & PATHS_WITH_STATE) && row->state != STATE_RUNNING) {
        size_t depth = sites->count;
        while (depth && site_is_native(&view->sites.all.items[sites->items[depth - 1]]))
            depth--;
        insert(sites, depth, view->sites.states + row->state);
    }
    if ((flags & PATHS_WITH_GROUP) && view->groups.count)
        insert(sites, 0, view->groups.items[row->group].site);
}

static uint32_t count_shared(const struct paths *paths, const struct path *a, const struct path *b)
{
    const uint32_t *first = paths->steps.items + a->offset,
                   *second = paths->steps.items + b->offset;
    uint32_t limit = a->length < b->length ? a->length : b->length;
    const uint32_t block =
        16; /* stacks share hundreds of frames, and sorting compares them often */
    uint32_t shared = 0;
    while (shared + block <= limit &&
           memcmp(first + shared, second + shared, block * sizeof(*first)) == 0)
        shared += block;
    while (shared < limit && first[shared] == second[shared])
        shared++;
    return shared;
}

static int compare_paths(const void *first, const void *second, void *context)
{
    const struct paths *paths = context;
    const struct path *a = first, *b = second;
    uint32_t shared = count_shared(paths, a, b);
    if (shared == a->length || shared == b->length)
        return compare_numbers(a->length, b->length);
    return compare_numbers(paths->steps.items[a->offset + shared],
                           paths->steps.items[b->offset + shared]);
}

/* Until now each path's `shared` has held its own index, by which the rows know it. */
static void sort_paths(struct paths *paths, size_t row_count)
{
    if (!paths->all.count)
        return;
    qsort_r(paths->all.items, paths->all.count, sizeof(struct path), compare_paths, paths);
    AUTO_FREE uint32_t *moved_to = xcalloc(paths->all.count, sizeof(*moved_to));
    for (uint32_t i = 0; i < paths->all.count; i++) {
        struct path *path = &paths->all.items[i];
        moved_to[path->shared] = i;
        path->shared = i ? count_shared(paths, path - 1, path) : 0;
    }
    for (size_t row = 0; row < row_count; row++)
        paths->of_row[row] = moved_to[paths->of_row[row]];
}

static uint32_t intern_path(struct paths *paths, struct map *index, const id_list *steps)
{
    uint64_t key = hash_bytes(0, steps->items, steps->count * sizeof(uint32_t));
    if (!map_get_number(index, key)) {
        vec_push(&paths->all, (struct path){.offset = paths->steps.count,
                                            .length = (uint32_t)steps->count,
                                            .shared = (uint32_t)paths->all.count});
        vec_reserve(&paths->steps, paths->steps.count + steps->count);
        vec_for_each (step, steps)
            paths->steps.items[paths->steps.count++] = *step;
        map_put_number(index, key, paths->all.count);
    }
    return (uint32_t)map_get_number(index, key) - 1;
}

void paths_init(struct paths *paths, const struct view *view, enum grouping grouping,
                unsigned flags)
{
    *paths = (struct paths){.of_row = xcalloc(view->rows.count, sizeof(uint32_t))};
    AUTO_FREE uint32_t *ranks = rank_sites(paths, view, grouping);
    CLEANUP(map_deinit) struct map index = {0};
    CLEANUP(map_deinit) struct map known = {0}; /* spares unfolding a stack for each thread */
    CLEANUP(id_list_deinit) id_list steps = {0};
    vec_for_each (row, &view->rows) {
        uint64_t key = (uint64_t)row->stack << 32 | (row->group * STATE_COUNT + row->state);
        if (!map_get_number(&known, key)) {
            unfold_row(view, row, flags, &steps);
            vec_for_each (step, &steps)
                *step = ranks[*step];
            map_put_number(&known, key, intern_path(paths, &index, &steps) + 1ULL);
        }
        uint32_t path = (uint32_t)map_get_number(&known, key) - 1;
        paths->of_row[row - view->rows.items] = path;
        amount_add(&paths->all.items[path].amount, &row->amount);
    }
    sort_paths(paths, view->rows.count);
}

void paths_deinit(struct paths *paths)
{
    vec_deinit(&paths->all);
    vec_deinit(&paths->steps);
    vec_deinit(&paths->sites);
    free(paths->of_row);
}
