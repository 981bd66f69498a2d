/* Holds the runs of a series to budgets. */
#include "analysis/work.h"
#include "base/text.h"
#include "gate/budget_runs.h"

/* The selected samples. A view of time has the waits too, and the others may have no profile. */
struct measured {
    const struct series *series;
    struct selection selections[BUDGET_MEASURE_COUNT];
    struct view views[BUDGET_MEASURE_COUNT];
};

static void measured_deinit(struct measured *measured)
{
    for (enum budget_measure measure = 0; measure < BUDGET_MEASURE_COUNT; measure++)
        view_deinit(&measured->views[measure]);
}

static bool measured_init(struct measured *measured, const struct series *series,
                          const struct selection *selection, struct error *err)
{
    *measured = (struct measured){.series = series};
    for (enum budget_measure measure = 0; measure < BUDGET_MEASURE_COUNT; measure++) {
        struct selection *own = &measured->selections[measure];
        *own = *selection;
        own->metric = budget_find_metric(&series->profile, measure);
        own->beside = 0;
        bool has_view =
            measure == BUDGET_OF_TIME || (measure != BUDGET_OF_WAITS && own->metric != METRIC_TIME);
        if (has_view && !view_init(&measured->views[measure], &series->profile, own, err))
            return false;
    }
    return true;
}

/* Ruby allocates as it starts, so a run that has samples but no objects did not count them. */
static bool some_run_lacks_objects(const struct series *series)
{
    const struct profile *profile = &series->profile;
    uint32_t objects = budget_find_metric(profile, BUDGET_OF_OBJECTS);
    size_t start = 0, with = 0, without = 0;
    vec_for_each (run, &series->runs) {
        size_t first = start;
        while (first < run->end && profile->samples.items[first].metric != objects)
            first++;
        with += first < run->end;
        without += first == run->end && start < run->end;
        start = run->end;
    }
    return with && without && !profile_fact(profile, "when");
}

/* What was not counted would look like none, and keep any budget. */
static bool check_recorded(const struct series *series, enum budget_measure measure,
                           struct error *err)
{
    static const char *const ways[BUDGET_MEASURE_COUNT] = {
        [BUDGET_OF_OBJECTS] = ", or 'rbpf record --alloc'",
        [BUDGET_OF_WAITS] = ", or 'rbpf record --mode wall'",
        [BUDGET_OF_QUERIES] = ", or 'rbpf record --queries'",
    };
    const struct profile *profile = &series->profile;
    const char *sampler = profile_sampler(profile), *name = budget_measure_name(measure);
    if (sampler && !text_equal(sampler, "bpf"))
        return fail(err,
                    "the poll sampler counts %s %s. Record with BPF: use 'rbpf check --head'%s",
                    measure == BUDGET_OF_WAITS ? "only long" : "no", name, ways[measure]);
    if (measure == BUDGET_OF_OBJECTS && some_run_lacks_objects(series))
        return fail(err, "some of the runs did not record objects. Use 'rbpf check --head'%s",
                    ways[measure]);
    return budget_find_metric(profile, measure) != METRIC_TIME ||
           fail(err, "the profile did not record %s. Use 'rbpf check --head'%s", name,
                ways[measure]);
}

struct usage {
    uint64_t sum; /* of the subject */
    uint64_t total;
    bool is_seen;
};

/* `shown` is the measure that the view is of. */
static uint64_t amount_of(const struct row *row, enum budget_measure shown,
                          enum budget_measure wanted)
{
    if (wanted == BUDGET_OF_WAITS)
        return state_is_blocking(row->state) ? row->waits : 0;
    return shown == wanted ? row->amount.value : 0;
}

/* A row of any measure shows that the subject ran. */
static struct usage add_up(const struct budget_subject *subject, const struct measured *measured)
{
    struct usage usage = {0};
    CLEANUP(id_list_deinit) id_list stack = {0};
    for (enum budget_measure shown = 0; shown < BUDGET_MEASURE_COUNT; shown++) {
        const struct view *view = &measured->views[shown];
        for (size_t i = 0; i < view->rows.count + view->wait_rows.count; i++) {
            const struct row *row = i < view->rows.count
                                        ? &view->rows.items[i]
                                        : &view->wait_rows.items[i - view->rows.count];
            uint64_t amount = amount_of(row, shown, subject->budget->measure);
            usage.total += amount;
            if ((amount || !usage.is_seen) && budget_subject_covers(subject, view, row, &stack)) {
                usage.sum += amount;
                usage.is_seen = true;
            }
        }
    }
    return usage;
}

/* In the budget's unit, if it also had all of `extra`, which is not part of the total. */
static double in_unit(const struct budget *budget, const struct series *series, struct usage usage,
                      double extra)
{
    double sum = (double)usage.sum + extra;
    if (sum == 0)
        return 0;
    return budget->is_share ? 100 * sum / ((double)usage.total + extra)
                            : sum / (double)(budget->runs.count ?: series->runs.count);
}

/* Lost samples of time matter only if they could exceed the limit. Nothing bounds the other gaps.
 */
static enum verdict decide(const struct budget *budget, const struct measured *measured,
                           struct usage usage)
{
    const struct series *series = measured->series;
    const struct view *view = &measured->views[BUDGET_OF_TIME];
    if (budget->must_be_seen && !budget->is_seen)
        return VERDICT_REGRESSION;
    if (budget->used >= budget->limit)
        return budget->runs.misses_runs ? VERDICT_INCONCLUSIVE : VERDICT_REGRESSION;
    if (budget->measure == BUDGET_OF_WAITS &&
        in_unit(budget, series, usage, (double)series_count_reason(series, "wait_lost")) >=
            budget->limit)
        return VERDICT_INCONCLUSIVE;
    unsigned gaps = series_gaps(series);
    if (gaps & GAP_DAMAGED) /* a whole phase of the run may be missing, so shares are off too */
        return VERDICT_INCONCLUSIVE;
    double lost = (double)series->profile.counters.lost * (double)view->unfiltered.value /
                  (double)(view->unfiltered.count ?: 1);
    if (gaps & GAP_LOST && (budget->measure != BUDGET_OF_TIME ||
                            in_unit(budget, series, usage, lost) >= budget->limit))
        return VERDICT_INCONCLUSIVE;
    return gaps & ~GAP_LOST && !budget->is_share ? VERDICT_INCONCLUSIVE : VERDICT_PASS;
}

static bool measure_runs(struct budget *budget, const struct budget_subject *subject,
                         const struct view *view, struct usage *usage, struct error *err)
{
    budget->is_duration = view->profile->mode == MODE_WALL;
    if (budget->measure == BUDGET_OF_TIME)
        usage->sum = budget_time_runs(subject, view, &budget->runs);
    else
        budget->runs = budget_count_runs(subject, view);
    return budget->runs.count || fail(err,
                                      "the profile does not tell one run of the %s from the next. "
                                      "Use rbpf's own format, or give a share",
                                      budget_kind_name(budget->kind));
}

static bool measure(struct budget *budget, const struct measured *measured, struct error *err)
{
    const struct view *view = &measured->views[BUDGET_OF_TIME];
    bool is_time = budget->measure == BUDGET_OF_TIME;
    if (is_time && !budget->is_share && view->profile->unweighted)
        return fail(err, "it is a time, but the profile has only counts");
    if (!is_time && !check_recorded(measured->series, budget->measure, err))
        return false;
    CLEANUP(budget_subject_deinit) struct budget_subject subject;
    if (!budget_subject_init(&subject, budget, view, err))
        return false;
    struct usage usage = add_up(&subject, measured);
    budget->is_seen = is_time && !budget_is_of_work(budget) ? usage.sum > 0 : usage.is_seen;
    if (budget->is_seen && budget_is_per_run(budget) &&
        !measure_runs(budget, &subject, view, &usage, err))
        return false;
    budget->used = in_unit(budget, measured->series, usage, 0);
    budget->verdict = decide(budget, measured, usage);
    return true;
}

/* A count may be zero, but only in a program that was seen to run. */
static bool has_samples(const struct budget *budget, const struct measured *measured)
{
    if (budget->measure == BUDGET_OF_TIME)
        return measured->views[BUDGET_OF_TIME].total.value;
    size_t rows = 0;
    for (enum budget_measure shown = 0; shown < BUDGET_MEASURE_COUNT; shown++)
        rows += measured->views[shown].rows.count + measured->views[shown].wait_rows.count;
    return rows;
}

bool budgets_measure(budget_list *budgets, const struct series *series,
                     const struct selection *selection, struct error *err)
{
    CLEANUP(measured_deinit) struct measured measured;
    if (!measured_init(&measured, series, selection, err))
        return false;
    vec_for_each (budget, budgets) {
        if (!has_samples(budget, &measured))
            return fail(err, "there are no samples to hold to the budgets");
        if (!measure(budget, &measured, err))
            return fail_within(err, "the budget on line %u", budget->line);
    }
    return true;
}
