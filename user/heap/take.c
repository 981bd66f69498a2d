#include "heap/take.h"

#include "base/clock.h"
#include "base/compare.h"
#include "heap/holders.h"
#include "heap/roots.h"

/* Compaction moves objects between the pages that have been read and those that have not. */
#define TRIES 3

/* No list is read more than a few times, and the lists of a sound heap do not overlap. */
#define READS_OF_EACH_WORD 6

#define MAX_GC_RUNS (1ULL << 40)

struct gc_state {
    uint64_t minor_runs;
    uint64_t major_runs;
    uint64_t compactions;
    bool is_compacting;
};

/* From 2.7 on, the count of compactions follows the other two. */
static struct gc_state read_gc_state(const struct ruby *ruby)
{
    const struct vm_gc *gc = &ruby->vm->walker.gc;
    uint64_t counts[3];
    bool is_compacting = memory_word(ruby->memory, gc->flags) & gc->compacting_flag;
    memory_read(ruby->memory, gc->counts, counts, sizeof(counts));
    return (struct gc_state){counts[0], counts[1], gc->compacting_flag ? counts[2] : 0,
                             is_compacting};
}

static void add_classes(struct census *census, const struct kinds *kinds)
{
    for (uint32_t kind = 1; kind < kinds->list.count; kind++) {
        struct amount amount = kinds->list.items[kind].amount;
        vec_push(&census->classes,
                 (struct census_class){.name = xstrdup(kind_name(kinds, kind)), .amount = amount});
        amount_add(&census->total, amount);
    }
}

static int compare_classes(const void *left, const void *right)
{
    const struct census_class *a = left, *b = right;
    return compare_numbers(b->amount.bytes, a->amount.bytes) ?: compare_numbers(b->amount.young_bytes, a->amount.young_bytes) ?: strcmp(a->name, b->name);
}

/* A class whose first object was born after the count has none, and is dropped. */
static void sort_classes(struct census *census)
{
    vec_sort(&census->classes, compare_classes);
    while (census->classes.count &&
           !all_objects(census->classes.items[census->classes.count - 1].amount))
        free(census->classes.items[--census->classes.count].name);
}

static void find_holders(struct scan *scan, const struct census_options *options)
{
    CLEANUP(search_deinit) struct search search;
    search_init(&search, scan);
    scan->reader.budget =
        (options->memory_bytes + scan->census->slot_bytes) / sizeof(uint64_t) * READS_OF_EACH_WORD;
    uint32_t unknown = path_tree_root(&search.paths, "(unknown)");
    search_from_roots(&search, options->c_variable);
    search_rest(&search, unknown);
    scan->census->gaps[GAP_CHAINS] = search.paths.shortened;
    add_classes(scan->census, &scan->kinds);
    census_add_holders(scan->census, &search.paths, &scan->ruby, unknown);
}

static bool take_once(struct census *census, const struct ruby *ruby,
                      const struct census_options *options, struct error *err)
{
    CLEANUP(scan_deinit) struct scan scan;
    if (!scan_init(&scan, census, ruby, err))
        return false;
    struct gc_state before = read_gc_state(ruby);
    census->unix_ns = clock_ns(CLOCK_REALTIME);
    if (!scan_count(&scan, err))
        return false;
    if (options->no_holders)
        add_classes(census, &scan.kinds);
    else
        find_holders(&scan, options);
    sort_classes(census);

    struct gc_state after = read_gc_state(ruby);
    if (before.minor_runs > after.minor_runs || before.major_runs > after.major_runs ||
        (after.minor_runs | after.major_runs) > MAX_GC_RUNS)
        return fail(err, "its counts of GCs fail the self-check");
    census->gc_runs = before.minor_runs + before.major_runs;
    census->major_gc_runs = before.major_runs;
    census->major_gc_runs_during = after.major_runs - before.major_runs;
    census->was_compacted =
        before.is_compacting || after.is_compacting || after.compactions != before.compactions;
    return true;
}

bool census_take(struct census *census, const struct ruby *ruby,
                 const struct census_options *options, struct error *err)
{
    *census = (struct census){0};
    bool is_taken = take_once(census, ruby, options, err);
    for (size_t tries = 1; is_taken && census->was_compacted && tries < TRIES; tries++) {
        for (size_t ms = 0; ms < options->patience_ms && read_gc_state(ruby).is_compacting; ms++)
            usleep(1000);
        census_deinit(census);
        is_taken = take_once(census, ruby, options, err);
    }
    return is_taken;
}
