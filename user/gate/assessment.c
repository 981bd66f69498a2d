#include "gate/assessment.h"

#include <math.h>

#include "base/compare.h"

#define MIN_GAUGED_RUNS 5

/* A method with fewer samples, in all runs of a side, is neither tested nor trusted. */
#define MIN_SAMPLES 20

/* A method belongs to the reference unless it lies this far from the median one. */
#define OUTLIER_P 0.02
#define OUTLIER_RATIO 1.5
#define MIN_REFERENCE_SHARE 0.25
#define MIN_REFERENCE_METHODS 3

/* A reference that moved as surely as this has changed itself: the machine is not to blame. */
#define UNIFORM_P 0.01

/* What it is worth to know the noise of sampling, in degrees of freedom. */
#define SAMPLING_FREEDOM 8

/* A number for each run. */
struct column {
    double *of[SIDE_COUNT];
};

#define for_each_run(side, run, dataset)                        \
    for (enum side(side) = BASE; (side) < SIDE_COUNT; (side)++) \
        for (size_t(run) = 0; (run) < (dataset)->counts[side]; (run)++)

static struct column column_create(const struct dataset *dataset)
{
    return (struct column){{xcalloc(dataset->counts[BASE], sizeof(double)),
                            xcalloc(dataset->counts[HEAD], sizeof(double))}};
}

static void column_deinit(struct column *column)
{
    free(column->of[BASE]);
    free(column->of[HEAD]);
}

static double column_sum(const struct dataset *dataset, const struct column *column, enum side side)
{
    double sum = 0;
    for (size_t run = 0; run < dataset->counts[side]; run++)
        sum += column->of[side][run];
    return sum;
}

static double column_mean(const struct dataset *dataset, const struct column *column,
                          enum side side)
{
    return column_sum(dataset, column, side) / (double)dataset->counts[side];
}

static struct estimate difference(const struct dataset *dataset, const struct column *column,
                                  double resolution)
{
    const double *base = column->of[BASE], *head = column->of[HEAD];
    if (dataset->paired)
        return estimate_paired(base, head, dataset->counts[BASE], resolution);
    return estimate_unpaired(base, dataset->counts[BASE], head, dataset->counts[HEAD], resolution);
}

/* A run with no samples may have taken up to one sample's time. */
static double at_least_a_sample(const struct dataset *dataset, double time)
{
    return fmax(time, dataset->sample);
}

static bool is_gauged(const struct dataset *dataset)
{
    bool varies = false;
    for_each_run (side, run, dataset) {
        if (dataset->is_of_memory || dataset->runs[side][run].gauge == 0)
            return false;
        varies |= dataset->runs[side][run].gauge != dataset->runs[side][0].gauge;
    }
    return varies && dataset->counts[BASE] >= MIN_GAUGED_RUNS &&
           dataset->counts[HEAD] >= MIN_GAUGED_RUNS;
}

static struct estimate difference_at_equal_speed(const struct dataset *dataset,
                                                 const struct column *column, double resolution)
{
    CLEANUP(column_deinit) struct column speeds = column_create(dataset);
    for_each_run (side, run, dataset)
        speeds.of[side][run] = log(dataset->runs[side][run].gauge);
    struct measurements base = {column->of[BASE], speeds.of[BASE], dataset->counts[BASE]};
    struct measurements head = {column->of[HEAD], speeds.of[HEAD], dataset->counts[HEAD]};
    return (dataset->paired ? adjust_paired : adjust_unpaired)(base, head, resolution);
}

/* The logarithm of head over base, for `times` in units of `unit`, or else of the gauge. */
static struct estimate growth(const struct dataset *dataset, const struct column *times,
                              const struct column *unit)
{
    CLEANUP(column_deinit) struct column logarithms = column_create(dataset);
    for_each_run (side, run, dataset)
        logarithms.of[side][run] =
            log(at_least_a_sample(dataset, times->of[side][run]) /
                (unit ? at_least_a_sample(dataset, unit->of[side][run]) : 1));
    double typical = at_least_a_sample(dataset, column_mean(dataset, times, BASE));
    double resolution = dataset->sample / typical / 2;
    if (!unit && is_gauged(dataset))
        return difference_at_equal_speed(dataset, &logarithms, resolution);
    return difference(dataset, &logarithms, resolution);
}

/* Fills `shares` with a method's share of each run. False if it has too few samples on a side. */
static bool shares_of(const struct dataset *dataset, size_t method, struct column *shares)
{
    double times[SIDE_COUNT] = {0};
    for_each_run (side, run, dataset) {
        const struct observation *observation = &dataset->runs[side][run];
        times[side] += observation->gc_apart[method];
        shares->of[side][run] =
            observation->gc_apart[method] / at_least_a_sample(dataset, observation->total);
    }
    return fmin(times[BASE], times[HEAD]) >= MIN_SAMPLES * dataset->sample;
}

/* Head over base, for the share of the method in the middle. Zero if there is none. */
static double median_share_ratio(const struct dataset *dataset, struct column *shares)
{
    VEC(struct weighted) ratios = {0};
    for (size_t method = 0; method < dataset->method_count; method++) {
        if (!shares_of(dataset, method, shares))
            continue;
        double base = column_mean(dataset, shares, BASE);
        double head = column_mean(dataset, shares, HEAD);
        vec_push(&ratios, (struct weighted){head / base, fmin(base, head)});
    }
    double median = ratios.count ? weighted_median(ratios.items, ratios.count) : 0;
    vec_deinit(&ratios);
    return median;
}

static bool is_outlier(const struct dataset *dataset, struct column *shares, double median)
{
    for (size_t run = 0; run < dataset->counts[HEAD]; run++)
        shares->of[HEAD][run] /= median;
    double ratio = column_mean(dataset, shares, HEAD) / column_mean(dataset, shares, BASE);
    return fabs(log(ratio)) > log(OUTLIER_RATIO) ||
           p_nonzero(difference(dataset, shares, 1e-6)) < OUTLIER_P;
}

/*
 * Whatever is left out still counts in the total that is measured against the reference. That is
 * why a renamed method and moved work come to nothing, however thinly they are spread.
 */
static bool find_reference(const struct dataset *dataset, const struct column *totals,
                           struct column *reference)
{
    CLEANUP(column_deinit) struct column shares = column_create(dataset);
    double median = median_share_ratio(dataset, &shares);
    size_t members = 0;
    for (size_t method = 0; method < dataset->method_count; method++) {
        if (!shares_of(dataset, method, &shares) || is_outlier(dataset, &shares, median))
            continue;
        members++;
        for_each_run (side, run, dataset)
            reference->of[side][run] += dataset->runs[side][run].gc_apart[method];
    }
    return members >= MIN_REFERENCE_METHODS &&
           column_sum(dataset, reference, BASE) >=
               MIN_REFERENCE_SHARE * column_sum(dataset, totals, BASE);
}

static int worst_first(const void *a, const void *b)
{
    const struct change *one = a, *other = b;
    double more = (other->time[HEAD] - other->time[BASE]) - (one->time[HEAD] - one->time[BASE]);
    return more != 0 ? (more > 0) - (more < 0) : compare_numbers(one->id, other->id);
}

/* Runs that shared a CPU differ by little more than the chance of where the ticks fell. */
static struct estimate rise_of_part(const struct dataset *dataset, const struct column *times)
{
    struct estimate rise = difference(dataset, times, dataset->sample / 2);
    if (!dataset->together)
        return rise;
    double both = column_sum(dataset, times, BASE) + column_sum(dataset, times, HEAD);
    return estimate_moderated(rise, sqrt(both * dataset->sample) / (double)dataset->counts[BASE],
                              SAMPLING_FREEDOM);
}

/* With a reference, each run is tested as if the machine had gone at the base's mean speed. */
static change_list find_changes(const struct dataset *dataset, bool of_contexts,
                                const struct column *reference, double head_scale)
{
    change_list changes = {0};
    size_t count = of_contexts ? dataset->context_count : dataset->method_count;
    CLEANUP(column_deinit) struct column times = column_create(dataset);
    CLEANUP(id_list_deinit) id_list tested = {0};
    AUTO_FREE double *p_values = xcalloc(count, sizeof(double));
    double unit = reference ? column_mean(dataset, reference, BASE) : 0;
    for (uint32_t id = 0; id < count; id++) {
        for_each_run (side, run, dataset) {
            const struct observation *observation = &dataset->runs[side][run];
            times.of[side][run] = (of_contexts ? observation->contexts : observation->own)[id];
        }
        double most = fmax(column_sum(dataset, &times, BASE), column_sum(dataset, &times, HEAD));
        if (most == 0)
            continue;
        vec_push(&changes, (struct change){id,
                                           {column_mean(dataset, &times, BASE),
                                            column_mean(dataset, &times, HEAD) * head_scale},
                                           .p_value = 1});
        if (most < MIN_SAMPLES * dataset->sample)
            continue;
        if (reference)
            for_each_run (side, run, dataset)
                times.of[side][run] *= unit / at_least_a_sample(dataset, reference->of[side][run]);
        struct estimate rise = rise_of_part(dataset, &times);
        changes.items[changes.count - 1].error = rise.error;
        p_values[tested.count] = p_nonzero(rise);
        vec_push(&tested, (uint32_t)changes.count - 1);
    }
    holm_correct(p_values, tested.count);
    for (size_t i = 0; i < tested.count; i++)
        changes.items[tested.items[i]].p_value = p_values[i];
    vec_sort(&changes, worst_first);
    return changes;
}

void assessment_init(struct assessment *assessment, const struct dataset *dataset)
{
    CLEANUP(column_deinit) struct column totals = column_create(dataset);
    CLEANUP(column_deinit) struct column reference = column_create(dataset);
    for_each_run (side, run, dataset)
        totals.of[side][run] = dataset->runs[side][run].total;
    *assessment = (struct assessment){
        .total = {column_mean(dataset, &totals, BASE), column_mean(dataset, &totals, HEAD)},
        .measured = growth(dataset, &totals, NULL),
        .is_gauged = is_gauged(dataset),
        .head_scale = 1,
    };
    assessment->has_reference = !dataset->is_of_memory && !dataset->together &&
                                isfinite(assessment->measured.error) &&
                                find_reference(dataset, &totals, &reference);
    if (assessment->has_reference) {
        assessment->relative = growth(dataset, &totals, &reference);
        assessment->is_normalized = p_nonzero(growth(dataset, &reference, NULL)) > UNIFORM_P;
    }
    if (assessment->is_normalized)
        assessment->head_scale =
            column_mean(dataset, &reference, BASE) / column_mean(dataset, &reference, HEAD);
    const struct column *unit = assessment->is_normalized ? &reference : NULL;
    assessment->changes = find_changes(dataset, false, unit, assessment->head_scale);
    assessment->contexts = find_changes(dataset, true, unit, assessment->head_scale);
}

void assessment_deinit(struct assessment *assessment)
{
    vec_deinit(&assessment->changes);
    vec_deinit(&assessment->contexts);
}

struct estimate assessment_slowdown(const struct assessment *assessment, double threshold)
{
    bool tells_all = assessment->is_normalized && assessment->relative.value > log1p(threshold);
    return tells_all ? assessment->relative : assessment->measured;
}
