#include "analysis/repeats.h"

#include <string.h>

#include "base/compare.h"
#include "base/keyed.h"

/* A sample of time in a run. */
struct step {
    uint64_t start_ns;
    uint32_t stack;
    uint32_t query; /* 1 + the index of its repeat, or 0 outside a query */
    bool is_selected;
};

typedef VEC(struct step) step_list;

struct finder {
    struct own_lines *lines;
    repeat_list repeats;
    struct map index; /* to 1 + an index in `repeats` */
    step_list *steps; /* by run */
};

/* NULL if the sample is under no query. */
static struct repeat *repeat_of(struct finder *finder, const struct sample *sample)
{
    const struct profile *profile = finder->lines->view->profile;
    const char *query = work_value(profile, sample->context, WORK_QUERY);
    if (!query)
        return NULL;
    const struct run *run = &profile->runs.items[sample->run];
    const struct label *own = &profile->labels.items[run->work];
    const struct site *line = own_line_of(finder->lines, sample->stack).line;
    const uintptr_t fields[] = {own->key, own->value, (uintptr_t)line, (uintptr_t)query};
    uint64_t key = hash_bytes(0, fields, sizeof(fields));
    return vec_keyed(&finder->repeats, &finder->index, key,
                     (struct repeat){.key = run_key(profile, run),
                                     .value = run_value(profile, run),
                                     .line = line,
                                     .query = query});
}

static void add_time(struct finder *finder, struct sample sample)
{
    struct repeat *repeat = repeat_of(finder, &sample);
    struct step step = {.start_ns = sample.start_ns, .stack = sample.stack};
    if (repeat) {
        step.query = (uint32_t)(repeat - finder->repeats.items) + 1;
        step.is_selected = view_find_row(finder->lines->view, &sample);
        repeat->total_ns += step.is_selected ? sample.weight : 0;
    }
    vec_push(&finder->steps[sample.run], step);
}

static void add_wait(struct finder *finder, struct sample wait)
{
    struct repeat *repeat = state_is_blocking(wait.state) ? repeat_of(finder, &wait) : NULL;
    if (!repeat || !view_passes(finder->lines->view, &wait))
        return;
    repeat->waits += wait.count;
    repeat->waits_taken++;
}

static int compare_steps(const void *first, const void *second)
{
    return compare_numbers(((const struct step *)first)->start_ns,
                           ((const struct step *)second)->start_ns);
}

/* A sample with the stack of the one before has not left the query: that was only unreadable. */
static void count_visits(struct finder *finder, step_list *steps)
{
    vec_sort(steps, compare_steps);
    CLEANUP(map_deinit) struct map visits = {0};
    struct step last = {0};
    vec_for_each (step, steps) {
        if (!step->query && step->stack == last.stack)
            continue;
        if (step->is_selected && step->query != last.query) {
            uint64_t count = map_get_number(&visits, step->query) + 1;
            uint64_t *most = &finder->repeats.items[step->query - 1].most_visits;
            map_put_number(&visits, step->query, count);
            *most = count > *most ? count : *most;
        }
        last = *step;
    }
}

static int compare_repeats(const void *first, const void *second)
{
    const struct repeat *a = first, *b = second;
    return compare_numbers(b->total_ns, a->total_ns) ?: strcmp(a->query, b->query);
}

static void keep_frequent(repeat_list *repeats, const struct runs *runs)
{
    size_t kept = 0;
    vec_for_each (repeat, repeats) {
        repeat->runs = runs_summary(runs, repeat->key, repeat->value).count;
        if (repeat->runs &&
            (repeat_is_by_waits(repeat) || repeat->most_visits >= REPEAT_MIN_TIMES_A_RUN))
            repeats->items[kept++] = *repeat;
    }
    repeats->count = kept;
    vec_sort(repeats, compare_repeats);
}

repeat_list repeats_of(struct own_lines *lines, const struct runs *runs)
{
    const struct profile *profile = lines->view->profile;
    AUTO_FREE step_list *steps = xcalloc(profile->runs.count, sizeof(*steps));
    struct finder finder = {.lines = lines, .steps = steps};
    vec_for_each (sample, &profile->samples) {
        if (sample->run && sample->metric == METRIC_TIME)
            add_time(&finder, *sample);
        else if (sample->run && sample->metric == lines->view->waits_metric)
            add_wait(&finder, *sample);
    }
    for (size_t run = 0; run < profile->runs.count; run++) {
        if (finder.repeats.count)
            count_visits(&finder, &steps[run]);
        vec_deinit(&steps[run]);
    }
    map_deinit(&finder.index);
    keep_frequent(&finder.repeats, runs);
    return finder.repeats;
}
