#include "analysis/tally.h"

#include <string.h>

#include "base/compare.h"

/*
 * State and stack, in the high and the low half, to their value: no stack is walked per thread.
 * A NULL `group` stands for all rows.
 */
static struct map sum_by_stack(const struct view *view, const struct group *group)
{
    struct map sums = {0};
    for (size_t i = 0; i < (group ? group->rows.count : view->rows.count); i++) {
        const struct row *row = &view->rows.items[group ? group->rows.items[i] : i];
        uint64_t key = (uint64_t)row->state << 32 | row->stack;
        if (row->amount.value)
            map_put_number(&sums, key, map_get_number(&sums, key) + row->amount.value);
    }
    return sums;
}

static tally empty_tally(const struct view *view, const struct buckets *buckets)
{
    tally entries = {0};
    vec_reserve(&entries, buckets->sites.count);
    vec_for_each (site, &buckets->sites)
        vec_push(&entries, (struct tally_entry){.site = &view->sites.all.items[*site]});
    return entries;
}

static void add_self(const struct view *view, const struct buckets *buckets, const id_list *stack,
                     enum thread_state state, uint64_t value, tally *entries)
{
    const struct site *sites = view->sites.all.items;
    size_t depth = stack->count;
    while (depth && !buckets->of_site[stack->items[depth - 1]])
        depth--;
    uint32_t site = depth ? stack->items[depth - 1] : 0;
    struct tally_entry *entry = &entries->items[buckets->of_site[site]];
    entry->self += value;
    entry->self_by_state[state] += value;
    entry->total += depth ? 0 : value;
    entry->jit += sites[site].flags & FRAME_JIT ? value : 0;
    if (stack->count && site_is_native(&sites[stack->items[stack->count - 1]]))
        entry->native += value;
}

void tallier_init(struct tallier *tallier, const struct view *view, const struct buckets *buckets)
{
    *tallier = (struct tallier){.view = view,
                                .buckets = buckets,
                                .entries = empty_tally(view, buckets),
                                .counted_for = xcalloc(buckets->sites.count, sizeof(uint64_t))};
}

void tallier_deinit(struct tallier *tallier)
{
    tally_deinit(&tallier->entries);
    free(tallier->counted_for);
}

/* Adds to `tallier->entries`, and returns the buckets that now have time, bucket 0 aside. */
static id_list add_rows(struct tallier *tallier, const struct group *group)
{
    id_list used = {0};
    CLEANUP(map_deinit) struct map sums = sum_by_stack(tallier->view, group);
    CLEANUP(id_list_deinit) id_list stack = {0};
    map_for_each (sum, &sums) {
        view_unfold(tallier->view, (uint32_t)sum->key, &stack);
        add_self(tallier->view, tallier->buckets, &stack, sum->key >> 32, sum->number,
                 &tallier->entries);
        uint64_t serial = ++tallier->stacks;
        vec_for_each (site, &stack) {
            uint32_t bucket = tallier->buckets->of_site[*site];
            if (!bucket || tallier->counted_for[bucket] == serial)
                continue;
            if (!tallier->entries.items[bucket].total)
                vec_push(&used, bucket);
            tallier->entries.items[bucket].total += sum->number;
            tallier->counted_for[bucket] = serial;
        }
    }
    return used;
}

tally tallier_run(struct tallier *tallier, const struct group *group)
{
    tally taken = {0};
    CLEANUP(id_list_deinit) id_list used = add_rows(tallier, group);
    vec_push(&used, 0);
    vec_for_each (bucket, &used) {
        struct tally_entry *entry = &tallier->entries.items[*bucket];
        if (entry->total)
            vec_push(&taken, *entry);
        *entry = (struct tally_entry){.site = entry->site};
    }
    return taken;
}

tally tally_buckets(const struct view *view, const struct buckets *buckets)
{
    CLEANUP(tallier_deinit) struct tallier tallier;
    tallier_init(&tallier, view, buckets);
    return tallier_run(&tallier, NULL);
}

static int compare_entries(const void *first, const void *second, void *order)
{
    const struct tally_entry *a = first, *b = second;
    int by_self = compare_numbers(b->self, a->self), by_total = compare_numbers(b->total, a->total);
    return (*(enum tally_order *)order == BY_SELF ? by_self ?: by_total : by_total ?: by_self)
               ?: strcmp(a->site->name, b->site->name)
               ?: compare_numbers((uintptr_t)a->site, (uintptr_t)b->site);
}

void tally_rank(tally *entries, enum tally_order order)
{
    size_t kept = 0;
    vec_for_each (entry, entries)
        if (entry->total)
            entries->items[kept++] = *entry;
    entries->count = kept;
    if (kept)
        qsort_r(entries->items, kept, sizeof(*entries->items), compare_entries, &order);
}

/* The buckets that come just before each `subject`, seen from the root or from the leaf. */
static tally tally_neighbours(const struct view *view, const struct buckets *buckets,
                              uint32_t subject, bool from_root)
{
    tally entries = empty_tally(view, buckets);
    AUTO_FREE const void **counted_for = xcalloc(entries.count, sizeof(void *));
    CLEANUP(map_deinit) struct map sums = sum_by_stack(view, NULL);
    CLEANUP(id_list_deinit) id_list stack = {0};
    map_for_each (sum, &sums) {
        view_unfold(view, (uint32_t)sum->key, &stack);
        uint32_t neighbour = 0;
        for (size_t i = 0; i < stack.count; i++) {
            uint32_t bucket = buckets->of_site[stack.items[from_root ? i : stack.count - 1 - i]];
            if (bucket == subject && counted_for[neighbour] != sum) {
                entries.items[neighbour].total += sum->number;
                counted_for[neighbour] = sum;
            }
            neighbour = bucket ?: neighbour;
        }
    }
    return entries;
}

tally tally_callers(const struct view *view, const struct buckets *buckets, uint32_t subject)
{
    return tally_neighbours(view, buckets, subject, true);
}

tally tally_callees(const struct view *view, const struct buckets *buckets, uint32_t subject)
{
    return tally_neighbours(view, buckets, subject, false);
}

static int compare_native(const void *first, const void *second)
{
    const struct native_entry *a = first, *b = second;
    return compare_numbers(b->self, a->self) ?: strcmp(a->function->name, b->function->name);
}

/* A function's bucket in the high half and a method's in the low, to their time together. */
static struct map sum_native_pairs(const struct view *view, const struct buckets *buckets)
{
    struct map pairs = {0};
    CLEANUP(map_deinit) struct map sums = sum_by_stack(view, NULL);
    CLEANUP(id_list_deinit) id_list stack = {0};
    map_for_each (sum, &sums) {
        view_unfold(view, (uint32_t)sum->key, &stack);
        size_t depth = stack.count;
        while (depth && site_is_native(&view->sites.all.items[stack.items[depth - 1]]))
            depth--;
        if (depth == stack.count)
            continue;
        uint64_t key = (uint64_t)buckets->of_site[stack.items[stack.count - 1]] << 32 |
                       buckets->of_site[depth ? stack.items[depth - 1] : 0];
        map_put_number(&pairs, key, map_get_number(&pairs, key) + sum->number);
    }
    return pairs;
}

native_tally tally_native(const struct view *view)
{
    const struct site *sites = view->sites.all.items;
    CLEANUP(buckets_deinit) struct buckets buckets;
    buckets_init(&buckets, &view->sites, BY_METHOD);
    CLEANUP(map_deinit) struct map pairs = sum_native_pairs(view, &buckets);

    native_tally entries = {0};
    vec_reserve(&entries, buckets.sites.count);
    vec_for_each (site, &buckets.sites)
        vec_push(&entries, (struct native_entry){.function = &sites[*site]});
    map_for_each (pair, &pairs) {
        struct native_entry *entry = &entries.items[pair->key >> 32];
        entry->self += pair->number;
        if (pair->number > entry->from_method) {
            entry->from_method = pair->number;
            entry->method = &sites[buckets.sites.items[(uint32_t)pair->key]];
        }
    }
    vec_sort(&entries, compare_native);
    while (entries.count && !entries.items[entries.count - 1].self)
        entries.count--;
    return entries;
}
