#include "analysis/runs.h"

#include <string.h>

#include "analysis/margins.h"
#include "base/clock.h"
#include "base/compare.h"
#include "base/keyed.h"

/* A recording takes a moment to reach every thread, and to stop. */
#define WALL_MARGIN_NS (250 * NS_PER_MS)
#define CPU_MARGIN_NS (20 * NS_PER_MS)

uint64_t tick_ns(const struct profile *profile)
{
    if (mode_is_of_memory(profile->mode))
        return NS_PER_S / MEMORY_TIMER_RATE;
    return profile->rate ? NS_PER_S / profile->rate : 0;
}

enum work_key run_key(const struct profile *profile, const struct run *run)
{
    return work_key_by_name(profile_text(profile, profile->labels.items[run->work].key) ?: "");
}

static void widen(struct timed_run *run, uint64_t start_ns, uint64_t end_ns)
{
    run->start_ns = start_ns < run->start_ns ? start_ns : run->start_ns;
    run->end_ns = end_ns > run->end_ns ? end_ns : run->end_ns;
}

/* A wait shows a run that no tick saw. */
static void add_sample(struct timed_run *run, const struct view *view, struct sample sample)
{
    if (sample.metric == METRIC_TIME) {
        widen(run, sample.start_ns, sample.start_ns + sample.weight);
        run->shares[share_of(view->profile, sample.context, sample.state)] += sample.weight;
        run->is_selected = run->is_selected || view_find_row(view, &sample);
    } else if (sample.metric == view->waits_metric && sample.count) {
        widen(run, sample.start_ns, sample.start_ns + sample.weight / sample.count);
        run->is_selected = run->is_selected || view_passes(view, &sample);
    }
}

static void add_run(struct timed_run *to, const struct timed_run *from)
{
    widen(to, from->start_ns, from->end_ns);
    for (enum share share = 0; share < SHARE_COUNT; share++)
        to->shares[share] += from->shares[share];
    to->margin_ns = from->margin_ns < to->margin_ns ? from->margin_ns : to->margin_ns;
    to->is_selected |= from->is_selected;
}

/* By run. Each has the samples of those within it, and the first of an identity those of all. */
static struct timed_run *measure(const struct view *view)
{
    const struct profile *profile = view->profile;
    struct timed_run *runs = xcalloc(profile->runs.count, sizeof(*runs));
    AUTO_FREE uint64_t *margins = find_run_margins(profile);
    for (size_t id = 0; id < profile->runs.count; id++)
        runs[id] = (struct timed_run){
            .run = &profile->runs.items[id], .start_ns = UINT64_MAX, .margin_ns = margins[id]};
    vec_for_each (sample, &profile->samples)
        if (sample->run)
            add_sample(&runs[sample->run], view, *sample);
    for (size_t id = profile->runs.count - 1; id > 0; id--)
        add_run(&runs[runs[id].run->parent], &runs[id]);

    CLEANUP(map_deinit) struct map firsts = {0};
    for (size_t id = 1; id < profile->runs.count; id++) {
        struct timed_run *first = map_get(&firsts, runs[id].run->identity);
        if (first) {
            add_run(first, &runs[id]);
            runs[id].is_selected = false;
        } else {
            map_put(&firsts, runs[id].run->identity, &runs[id]);
        }
    }
    return runs;
}

/*
 * Whether the recording's end is too near for the run to have ended unseen. In wall mode its thread
 * would have had other samples after it. In cpu mode a thread that waits has none, and a run's
 * samples are the further apart the more it waits.
 */
static bool is_cut(const struct profile *profile, const struct timed_run *run)
{
    if (profile->mode == MODE_WALL)
        return run->margin_ns <= WALL_MARGIN_NS + tick_ns(profile);
    double stretch = (double)(run->end_ns - run->start_ns) / (double)(shares_sum(run->shares) ?: 1);
    return (double)run->margin_ns <= CPU_MARGIN_NS + stretch * (double)tick_ns(profile);
}

static int compare_runs(const void *first, const void *second)
{
    const struct timed_run *a = first, *b = second;
    return compare_numbers(b->duration_ns, a->duration_ns)
               ?: compare_numbers((uintptr_t)a->run, (uintptr_t)b->run);
}

static uint64_t summary_key(enum work_key key, const char *value)
{
    return hash_bytes(key, value, strlen(value));
}

typedef VEC(const struct timed_run *) run_list;

/* Of the runs that are whole, or at least `cut_from_ns` long. UINT64_MAX if there are none. */
static uint64_t median_ns(const run_list *slowest_first, uint64_t cut_from_ns)
{
    size_t count = 0;
    vec_for_each (run, slowest_first)
        count += !(*run)->is_cut || (*run)->duration_ns >= cut_from_ns;
    size_t above = count / 2;
    vec_for_each (run, slowest_first)
        if ((!(*run)->is_cut || (*run)->duration_ns >= cut_from_ns) && above-- == 0)
            return (*run)->duration_ns;
    return UINT64_MAX;
}

static struct run_summary summarize(const run_list *slowest_first, uint64_t tick)
{
    struct run_summary summary = {.count = slowest_first->count,
                                  .max_ns = slowest_first->items[0]->duration_ns};
    vec_for_each (run, slowest_first) {
        summary.cut += (*run)->is_cut;
        summary.brief += !(*run)->is_cut && shares_sum((*run)->shares) < tick + tick / 2;
    }
    uint64_t of_whole = summary.cut < summary.count ? median_ns(slowest_first, UINT64_MAX) : 0;
    summary.p50_ns = median_ns(slowest_first, of_whole);
    return summary;
}

static void summarize_all(struct runs *runs)
{
    VEC(run_list) lists = {0};
    vec_for_each (run, &runs->all) {
        uint64_t key = summary_key(run->key, run->value);
        run_list *list = vec_keyed(&lists, &runs->summary_index, key, (run_list){0});
        vec_push(list, run);
    }
    vec_for_each (list, &lists) {
        vec_push(&runs->summaries, summarize(list, tick_ns(runs->profile)));
        vec_deinit(list);
    }
    vec_deinit(&lists);
}

void runs_init(struct runs *runs, const struct view *view)
{
    view = view_whole(view);
    const struct profile *profile = view->profile;
    *runs = (struct runs){.profile = profile};
    if (profile->runs.count == 1)
        return;
    AUTO_FREE struct timed_run *measured = measure(view);
    for (struct timed_run *run = measured + 1; run < measured + profile->runs.count; run++) {
        run->key = run_key(profile, run->run);
        run->value = run_value(profile, run->run);
        if (!run->is_selected || !work_key_has_runs(run->key) || !run->value)
            continue;
        run->duration_ns =
            profile->mode == MODE_WALL ? run->end_ns - run->start_ns : shares_sum(run->shares);
        run->is_cut = is_cut(profile, run);
        vec_push(&runs->all, *run);
    }
    vec_sort(&runs->all, compare_runs);
    summarize_all(runs);
}

void runs_deinit(struct runs *runs)
{
    vec_deinit(&runs->all);
    vec_deinit(&runs->summaries);
    map_deinit(&runs->summary_index);
}

void runs_keep_key(struct runs *runs, enum work_key key)
{
    size_t kept = 0;
    vec_for_each (run, &runs->all)
        if (run->key == key || !work_key_has_runs(key))
            runs->all.items[kept++] = *run;
    runs->all.count = kept;
}

struct run_summary runs_summary(const struct runs *runs, enum work_key key, const char *value)
{
    uint64_t index = value ? map_get_number(&runs->summary_index, summary_key(key, value)) : 0;
    return index ? runs->summaries.items[index - 1] : (struct run_summary){0};
}
