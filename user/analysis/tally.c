#include "analysis/tally.h"

#include <string.h>

#include "base/compare.h"
#include "profile/foreign_facts.h"

/* The key of a sum has a stack in its low half, and these above it. */
#define STATE_SHIFT 32
#define LOADED_SHIFT 36

/*
 * Stack, state and the gem being loaded, to their value: no stack is walked per thread.
 * A NULL `group` stands for all rows.
 */
static struct map sum_by_stack(const struct view *view, const struct group *group)
{
    struct map sums = {0};
    for (size_t i = 0; i < (group ? group->rows.count : view->rows.count); i++) {
        const struct row *row = &view->rows.items[group ? group->rows.items[i] : i];
        uint64_t loaded = view->sites.loaded ? view->sites.loaded[row->context] : 0;
        uint64_t key = loaded << LOADED_SHIFT | (uint64_t)row->state << STATE_SHIFT | row->stack;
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

/* The innermost site that has a bucket, or 0. */
static uint32_t self_site(const struct buckets *buckets, const id_list *stack)
{
    size_t depth = stack->count;
    while (depth && !buckets->of_site[stack->items[depth - 1]])
        depth--;
    return depth ? stack->items[depth - 1] : 0;
}

static void add_total(struct tallier *tallier, uint32_t bucket, uint64_t value, id_list *used)
{
    if (tallier->counted_for[bucket] == tallier->stacks)
        return;
    if (!tallier->entries.items[bucket].total)
        vec_push(used, bucket);
    tallier->entries.items[bucket].total += value;
    tallier->counted_for[bucket] = tallier->stacks;
}

/* Self time may lie above the root: the line that called a C method in focus still has it. */
static void add_stack(struct tallier *tallier, const struct map_slot *sum, id_list *stack,
                      id_list *used)
{
    const struct view *view = tallier->view;
    const struct buckets *buckets = tallier->buckets;
    const struct site *sites = view->sites.all.items;
    view_unfold(view, (uint32_t)sum->key, stack);
    size_t root = view_root_depth(view, stack);
    bool is_jit = sites[self_site(buckets, stack)].flags & FRAME_JIT;
    bool is_native = stack->count && site_is_native(&sites[stack->items[stack->count - 1]]);
    if (tallier->gem_roles)
        gems_keep_responsible(&view->sites, tallier->gem_roles,
                              (uint32_t)(sum->key >> LOADED_SHIFT), stack);

    uint32_t own = buckets->of_site[self_site(buckets, stack)];
    struct tally_entry *entry = &tallier->entries.items[own];
    entry->self += sum->number;
    entry->self_by_state[sum->key % (1ULL << LOADED_SHIFT) >> STATE_SHIFT] += sum->number;
    entry->jit += is_jit ? sum->number : 0;
    entry->native += is_native ? sum->number : 0;

    tallier->stacks++;
    for (size_t depth = root; depth < stack->count; depth++)
        if (buckets->of_site[stack->items[depth]])
            add_total(tallier, buckets->of_site[stack->items[depth]], sum->number, used);
    add_total(tallier, own, sum->number, used);
}

void tallier_init(struct tallier *tallier, const struct view *view, const struct buckets *buckets)
{
    *tallier = (struct tallier){.view = view,
                                .buckets = buckets,
                                .entries = empty_tally(view, buckets),
                                .counted_for = xcalloc(buckets->sites.count, sizeof(uint64_t))};
    if (buckets->grouping == BY_OWNER && view->sites.for_people)
        tallier->gem_roles = gems_roles(&view->sites);
}

void tallier_deinit(struct tallier *tallier)
{
    tally_deinit(&tallier->entries);
    free(tallier->counted_for);
    free(tallier->gem_roles);
}

/* A file without stacks says what each method and line spent in its callees, but no more. */
static void add_stated_callees(struct tallier *tallier, id_list *used)
{
    const struct view *view = tallier->view;
    const struct profile *profile = view->profile;
    enum grouping grouping = tallier->buckets->grouping;
    uint32_t metric = profile_find_metric(profile, METRIC_NAME_CALLEES);
    bool by_line = grouping == BY_LINE || grouping == BY_DEFINITION_LINE;
    if (!metric || selection_has_filter(view->selection) || grouping >= BY_FILE ||
        view->selection->metric != profile_own_metric(profile))
        return;
    vec_for_each (sample, &profile->samples) {
        uint32_t site = profile->stacks.nodes.items[sample->stack].frame;
        uint32_t bucket = tallier->buckets->of_site[site];
        if (sample->metric != metric || !bucket || !view->shown[site] ||
            by_line != (view->sites.all.items[site].line != 0))
            continue;
        uint64_t room = view->total.value - tallier->entries.items[bucket].total;
        uint64_t value = view_amount(view, sample).value;
        tallier->stacks++;
        if (value && room)
            add_total(tallier, bucket, value < room ? value : room, used);
    }
}

/* Adds to `tallier->entries`, and returns the buckets that now have time. */
static id_list add_rows(struct tallier *tallier, const struct group *group)
{
    id_list used = {0};
    CLEANUP(map_deinit) struct map sums = sum_by_stack(tallier->view, group);
    CLEANUP(id_list_deinit) id_list stack = {0};
    map_for_each (sum, &sums)
        add_stack(tallier, sum, &stack, &used);
    if (!group)
        add_stated_callees(tallier, &used);
    return used;
}

tally tallier_run(struct tallier *tallier, const struct group *group)
{
    tally taken = {0};
    CLEANUP(id_list_deinit) id_list used = add_rows(tallier, group);
    vec_for_each (bucket, &used) {
        struct tally_entry *entry = &tallier->entries.items[*bucket];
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
