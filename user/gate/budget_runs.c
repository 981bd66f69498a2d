#include "gate/budget_runs.h"

#include "analysis/runs.h"
#include "base/keyed.h"

struct sighting {
    uint64_t time_ns;
    bool is_certain; /* it did something that is recorded every time, and not by sampling */
};

struct census {
    VEC(struct sighting) runs;
    struct map index; /* by a run's identity */
};

static void census_deinit(struct census *census)
{
    vec_deinit(&census->runs);
    map_deinit(&census->index);
}

static bool is_of_subject(const struct budget_subject *subject, const struct profile *profile,
                          const struct run *run)
{
    return run_key(profile, run) == budget_work_key(subject->budget) &&
           budget_subject_has_value(subject, run_value(profile, run));
}

/* A sample of any metric shows a run, so this sees more of them than the timers do. */
static void take_census(struct census *census, const struct budget_subject *subject,
                        const struct view *view)
{
    const struct profile *profile = view->profile;
    uint32_t queries = budget_find_metric(profile, BUDGET_OF_QUERIES);
    vec_for_each (given, &profile->samples) {
        struct sample sample = *given;
        const struct run *run = &profile->runs.items[sample.run];
        while (run != profile->runs.items && !is_of_subject(subject, profile, run))
            run = &profile->runs.items[run->parent];
        if (run == profile->runs.items || !view_passes(view, &sample))
            continue;
        struct sighting *seen =
            vec_keyed(&census->runs, &census->index, run->identity, (struct sighting){0});
        if (sample.metric == METRIC_TIME)
            seen->time_ns += sample.weight;
        else if (sample.metric == view->waits_metric)
            seen->is_certain |= sample.count == 1;
        else if (sample.metric == queries)
            seen->is_certain |= sample.weight == 1;
    }
}

static bool misses_runs(const struct census *census, uint64_t tick)
{
    struct run_summary summary = {.count = census->runs.count};
    vec_for_each (run, &census->runs)
        summary.brief += !run->is_certain && run->time_ns < tick + tick / 2;
    return run_summary_misses_runs(&summary);
}

static bool key_applies_to_whole_runs(const struct key *key)
{
    return key->kind == KEY_WORK ? work_key_has_runs(key_work(key)) : key->kind != KEY_STATE;
}

static bool filters_within_runs(const struct selection *selection)
{
    bool within = selection->focus.count || selection->ignore.count;
    vec_for_each (condition, &selection->where)
        within |= !key_applies_to_whole_runs(&condition->key);
    return within;
}

/* Of the runs that have a sample in the view. */
static struct budget_runs count_selected(const struct budget_subject *subject,
                                         const struct view *view)
{
    CLEANUP(census_deinit) struct census census = {0};
    take_census(&census, subject, view);
    return (struct budget_runs){census.runs.count, misses_runs(&census, tick_ns(view->profile))};
}

struct budget_runs budget_count_runs(const struct budget_subject *subject, const struct view *view)
{
    if (!filters_within_runs(view->selection))
        return count_selected(subject, view);
    struct selection whole = {.since_unix_ns = view->selection->since_unix_ns,
                              .until_unix_ns = view->selection->until_unix_ns};
    vec_for_each (condition, &view->selection->where)
        if (key_applies_to_whole_runs(&condition->key))
            vec_push(&whole.where, *condition);
    struct view wider;
    struct error unused; /* only a pattern can fail */
    struct budget_runs runs = {0};
    if (view_init(&wider, view->profile, &whole, &unused))
        runs = count_selected(subject, &wider);
    view_deinit(&wider);
    vec_deinit(&whole.where);
    return runs;
}

/*
 * A tick stands for a whole period, so a span with both ticks and waits is too long on average. The
 * ticks alone are right on average, unless they leave a gap, as of a fiber that was suspended.
 */
static uint64_t time_of(const struct timed_run *run, uint64_t tick)
{
    uint64_t sampled = shares_sum(run->shares);
    return sampled < run->duration_ns && run->duration_ns - sampled < 2 * tick ? sampled
                                                                               : run->duration_ns;
}

uint64_t budget_time_runs(const struct budget_subject *subject, const struct view *view,
                          struct budget_runs *counted)
{
    CLEANUP(runs_deinit) struct runs runs;
    runs_init(&runs, view);
    *counted = count_selected(subject, view);
    uint64_t sum = 0, tick = tick_ns(view->profile);
    vec_for_each (run, &runs.all) {
        if (!is_of_subject(subject, view->profile, run->run))
            continue;
        /* The part of a run that the recording caught would pull the mean down. */
        if (run->is_cut && counted->count > 1 &&
            run->duration_ns < runs_summary(&runs, run->key, run->value).p50_ns)
            counted->count--;
        else
            sum += time_of(run, tick);
    }
    return sum;
}
