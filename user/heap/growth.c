#include "heap/growth.h"

#include <string.h>

#include "base/compare.h"
#include "base/text.h"

static int compare_signed(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int64_t bytes_gained(struct amount change)
{
    return (int64_t)all_bytes(change);
}

static const char *chain_that_grew(const struct holder *earlier, const struct holder *now)
{
    const char *text = NULL;
    int64_t most = 0;
    vec_for_each (chain, &now->chains) {
        struct amount change = chain->amount;
        vec_for_each (known, &earlier->chains)
            if (text_equal(known->text, chain->text))
                change = amount_less(chain->amount, known->amount);
        if (bytes_gained(change) > most) {
            most = bytes_gained(change);
            text = chain->text;
        }
    }
    return text;
}

static void add_holder(struct class_growth *class, const struct census_class *earlier,
                       const struct holder *now)
{
    const struct holder none = {0}, *before = &none;
    uint64_t least = UINT64_MAX;
    vec_for_each (holder, &earlier->holders) {
        before = text_equal(holder->path, now->path) ? holder : before;
        least = all_bytes(holder->amount) < least ? all_bytes(holder->amount) : least;
    }
    bool is_at_most = before == &none && earlier->other_holders;
    struct amount change = amount_less(now->amount, before->amount);
    bool has_grown = bytes_gained(change) > 0 || (int64_t)all_objects(change) > 0;
    /* One that is no larger than any that were listed may not have grown at all. */
    if (has_grown && (!is_at_most || all_bytes(now->amount) > least))
        vec_push(&class->holders, (struct holder_growth){now->path, chain_that_grew(before, now),
                                                         change, is_at_most});
}

static int compare_holders(const void *left, const void *right)
{
    const struct holder_growth *a = left, *b = right;
    return compare_signed(bytes_gained(b->change), bytes_gained(a->change))
               ?: strcmp(a->path ?: "", b->path ?: "");
}

/* The young objects that no root holds are mostly garbage, so only the old ones count. */
static void add_holders(struct class_growth *class, const struct census_class *earlier,
                        const struct census_class *now)
{
    vec_for_each (holder, &now->holders)
        add_holder(class, earlier, holder);
    struct amount unknown = amount_less(now->unknown.amount, earlier->unknown.amount);
    class->live_objects = (int64_t)(all_objects(class->change) - unknown.young_objects);
    class->live_bytes = (int64_t)(all_bytes(class->change) - unknown.young_bytes);
    if ((int64_t)unknown.bytes > 0)
        vec_push(&class->holders,
                 (struct holder_growth){
                     .chain = chain_that_grew(&earlier->unknown, &now->unknown),
                     .change = {.objects = unknown.objects, .bytes = unknown.bytes},
                 });
    vec_sort(&class->holders, compare_holders);
}

static void add_class(struct growth *growth, const struct census_class *earlier,
                      const struct census_class *now, bool by_holder)
{
    struct class_growth class = {.name = now->name ?: earlier->name,
                                 .change = amount_less(now->amount, earlier->amount)};
    class.live_objects = (int64_t) class.change.objects;
    class.live_bytes = (int64_t) class.change.bytes;
    if (by_holder)
        add_holders(&class, earlier, now);
    amount_add(&growth->change, class.change);
    if (class.holders.count ||
        memcmp(&class.change, &(struct amount){0}, sizeof(class.change)) != 0)
        vec_push(&growth->classes, class);
}

static int compare_classes(const void *left, const void *right)
{
    const struct class_growth *a = left, *b = right;
    return compare_signed(b->live_bytes, a->live_bytes) ?: compare_signed(b->live_objects, a->live_objects) ?: strcmp(a->name, b->name);
}

typedef VEC(const struct census_class *) class_list;

static int by_name(const void *a, const void *b)
{
    return strcmp((*(const struct census_class *const *)a)->name,
                  (*(const struct census_class *const *)b)->name);
}

static class_list sorted_by_name(const struct census *census)
{
    class_list list = {0};
    vec_for_each (class, &census->classes)
        vec_push(&list, class);
    vec_sort(&list, by_name);
    return list;
}

void growth_init(struct growth *growth, const struct census *earlier, const struct census *now)
{
    *growth = (struct growth){.earlier = earlier};
    class_list before = sorted_by_name(earlier), after = sorted_by_name(now);
    const struct census_class none = {0};
    for (size_t i = 0, j = 0; i < before.count || j < after.count;) {
        int order = i == before.count  ? 1
                    : j == after.count ? -1
                                       : by_name(&before.items[i], &after.items[j]);
        const struct census_class *first = order <= 0 ? before.items[i++] : &none;
        const struct census_class *second = order >= 0 ? after.items[j++] : &none;
        add_class(growth, first, second, earlier->has_holders && now->has_holders);
    }
    vec_deinit(&before);
    vec_deinit(&after);
    vec_sort(&growth->classes, compare_classes);
}

void growth_deinit(struct growth *growth)
{
    vec_for_each (class, &growth->classes)
        vec_deinit(&class->holders);
    vec_deinit(&growth->classes);
}
