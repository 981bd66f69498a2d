#include "gate/explanation.h"

#include <math.h>
#include <string.h>

#include "base/compare.h"

#define MAX_PORTIONS 3

/* A portion is left out if it grew by less than this share of what the worst one did. */
#define MIN_SHARE_OF_WORST 0.15

/* A native function is named only if it has this share of what its method grew by. */
#define MIN_NATIVE_SHARE 0.2

/* Lines with less of their method's time are not aligned, which bounds their number. */
#define MIN_LINE_SHARE 0.002
#define SAME_OFFSET_BONUS 1.5

/* Portions being added up. */
struct sums {
    portion_list all;
    struct map index;
};

static void add(struct sums *sums, uint64_t key, const struct portion *blank, enum side side,
                double time)
{
    size_t position = map_get_number(&sums->index, key);
    if (!position || !sums->all.items) {
        vec_push(&sums->all, *blank);
        position = sums->all.count;
        map_put_number(&sums->index, key, position);
    }
    sums->all.items[position - 1].time[side] += time;
}

static double growth_of(const struct portion *portion)
{
    return portion->time[HEAD] - portion->time[BASE];
}

static int worst_first(const void *a, const void *b)
{
    return (growth_of(b) > growth_of(a)) - (growth_of(b) < growth_of(a));
}

static portion_list take_worst(struct sums *sums)
{
    portion_list *all = &sums->all;
    map_deinit(&sums->index);
    vec_sort(all, worst_first);
    size_t kept = 0;
    while (kept < all->count && kept < MAX_PORTIONS &&
           growth_of(&all->items[kept]) > fmax(0, MIN_SHARE_OF_WORST * growth_of(all->items)))
        kept++;
    all->count = kept;
    return *all;
}

/* For the application's methods, the library frames between them are left out. */
static struct portion callers_of(const struct blame_side *side, const id_list *stack, size_t depth)
{
    struct portion path = {0};
    const struct identity *subject = &side->identities[stack->items[depth]];
    const char *last = subject->name;
    for (size_t count = 0; depth-- && count < MAX_CALLERS;) {
        const struct identity *caller = &side->identities[stack->items[depth]];
        if (caller->name != last && caller->may_have_changed >= subject->may_have_changed &&
            site_is_ruby_method(&side->view.sites.all.items[stack->items[depth]]))
            last = path.callers[count++] = caller->name;
    }
    return path;
}

static struct portion callee_of(const struct blame_side *side, size_t row, const id_list *stack,
                                size_t depth)
{
    const struct view *view = &side->view;
    enum thread_state state = view->rows.items[row].state;
    if (state_is_gc(state))
        return (struct portion){.callee = "[GC]"};
    while (++depth < stack->count)
        if (!site_is_native(&view->sites.all.items[stack->items[depth]]))
            return (struct portion){.callee = side->identities[stack->items[depth]].name};
    return (struct portion){0};
}

/* Time in the kernel goes to the function that called it. */
static const struct site *native_of(const struct sites *sites, const id_list *stack)
{
    for (size_t depth = stack->count; depth--;) {
        const struct site *site = &sites->all.items[stack->items[depth]];
        if (site->kind != FRAME_KERNEL)
            return site->kind == FRAME_NATIVE ? site : NULL;
    }
    return NULL;
}

static portion_list take_worst_natives(struct sums *natives, const struct change *change)
{
    portion_list worst = take_worst(natives);
    double least = MIN_NATIVE_SHARE * (change->time[HEAD] - change->time[BASE]);
    while (worst.count && growth_of(&worst.items[worst.count - 1]) < least)
        worst.count--;
    return worst;
}

static int by_line(const void *a, const void *b)
{
    const struct portion *one = a, *other = b;
    return compare_numbers(one->line->line, other->line->line);
}

static void sort_lines(portion_list *lines, enum side side, const struct change *change)
{
    size_t kept = 0;
    vec_for_each (line, lines)
        if (line->time[side] >= MIN_LINE_SHARE * change->time[side])
            lines->items[kept++] = *line;
    lines->count = kept;
    vec_sort(lines, by_line);
}

/* How much it would explain to take them for one line. `shift` is how far their method moved. */
static double likeness(const struct portion *base, const struct portion *head, int64_t shift)
{
    double less = fmin(base->time[BASE], head->time[HEAD]);
    double more = fmax(base->time[BASE], head->time[HEAD]);
    return more == 0 ? 0
                     : less * less / more *
                           (base->line->line + shift == head->line->line ? SAME_OFFSET_BONUS : 1);
}

/*
 * Gives each line of the head the time of its like in the base. Lines move and the source is not at
 * hand, but they keep their order, and most keep their cost: so it aligns the two, as diff(1)
 * would.
 */
static void align_lines(const portion_list *base, portion_list *head, int64_t shift)
{
    size_t width = head->count + 1;
    AUTO_FREE double *best = xcalloc((base->count + 1) * width, sizeof(*best));
    for (size_t i = base->count; i--;)
        for (size_t j = head->count; j--;)
            best[i * width + j] = fmax(fmax(best[(i + 1) * width + j], best[i * width + j + 1]),
                                       best[(i + 1) * width + j + 1] +
                                           likeness(&base->items[i], &head->items[j], shift));
    for (size_t i = 0, j = 0; i < base->count && j < head->count;) {
        if (best[i * width + j] == best[(i + 1) * width + j])
            i++;
        else if (best[i * width + j] == best[i * width + j + 1])
            j++;
        else
            head->items[j++].time[BASE] = base->items[i++].time[BASE];
    }
}

void explanation_init(struct explanation *explanation, const struct comparison *comparison,
                      const struct change *change)
{
    struct sums lines[SIDE_COUNT] = {0}, callees = {0}, paths = {0}, natives = {0};
    CLEANUP(id_list_deinit) id_list stack = {0};
    for (enum side which = BASE; which < SIDE_COUNT; which++) {
        const struct blame_side *side = &comparison->blame.sides[which];
        for (size_t row = 0; row < side->view.rows.count; row++) {
            if (side->charges[row].own != change->id)
                continue;
            size_t depth = side->charges[row].depth;
            double time = (double)side->view.rows.items[row].amount.value *
                          comparison_scale(comparison, which);
            blame_unfold(side, row, &stack);
            const struct site *site = &side->view.sites.all.items[stack.items[depth]];
            if (site->kind == FRAME_RUBY && site->place && site->line)
                add(&lines[which], site->line, &(struct portion){.line = site}, which, time);
            struct portion callee = callee_of(side, row, &stack, depth);
            add(&callees, (uintptr_t)callee.callee, &callee, which, time);
            struct portion path = callers_of(side, &stack, depth);
            if (path.callers[0])
                add(&paths, hash_bytes(0, path.callers, sizeof(path.callers)), &path, which, time);
            const struct site *native = native_of(&side->view.sites, &stack);
            if (native)
                add(&natives, hash_bytes(0, native->name, strlen(native->name)),
                    &(struct portion){.native = native}, which, time);
        }
        sort_lines(&lines[which].all, which, change);
    }

    const struct site *const *starts = method_of_change(comparison, change)->site;
    if (starts[BASE] && starts[HEAD])
        align_lines(&lines[BASE].all, &lines[HEAD].all,
                    (int64_t)starts[HEAD]->first_line - starts[BASE]->first_line);
    vec_deinit(&lines[BASE].all);
    map_deinit(&lines[BASE].index);
    *explanation = (struct explanation){take_worst(&lines[HEAD]), take_worst(&callees),
                                        take_worst(&paths), take_worst_natives(&natives, change)};
}

void explanation_deinit(struct explanation *explanation)
{
    vec_deinit(&explanation->lines);
    vec_deinit(&explanation->callees);
    vec_deinit(&explanation->paths);
    vec_deinit(&explanation->natives);
}
