#include "gate/verdict.h"

#include <math.h>

#include "base/compare.h"

/* The chances of a wrong answer: in all early looks together, and in the last. */
#define EARLY_FALSE_ALARM 0.002
#define LAST_FALSE_ALARM 0.002
#define EARLY_FALSE_PASS 0.005
#define LAST_FALSE_PASS 0.045

/* How firmly the measured total must agree with a regression that the reference shows. */
#define EARLY_AGREEMENT 0.05
#define LAST_AGREEMENT 0.25

/* An early look also waits until the effect is this clear of the threshold. */
#define EARLY_CLEARANCE 0.05

#define FIRST_LOOK 5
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

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {[VERDICT_INCONCLUSIVE] = "inconclusive",
                                        [VERDICT_PASS] = "pass",
                                        [VERDICT_REGRESSION] = "regression"};
    return names[verdict];
}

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
    return more != 0 ? (more > 0) - (more < 0) : compare_numbers(one->method, other->method);
}

/* With a reference, each run is tested as if the machine had gone at the base's mean speed. */
static void find_changes(struct assessment *assessment, const struct dataset *dataset,
                         const struct column *reference)
{
    CLEANUP(column_deinit) struct column times = column_create(dataset);
    CLEANUP(id_list_deinit) id_list tested = {0};
    AUTO_FREE double *p_values = xcalloc(dataset->method_count, sizeof(double));
    double unit = reference ? column_mean(dataset, reference, BASE) : 0;
    for (uint32_t method = 0; method < dataset->method_count; method++) {
        for_each_run (side, run, dataset)
            times.of[side][run] = dataset->runs[side][run].own[method];
        double most = fmax(column_sum(dataset, &times, BASE), column_sum(dataset, &times, HEAD));
        if (most == 0)
            continue;
        vec_push(&assessment->changes,
                 (struct change){method,
                                 {column_mean(dataset, &times, BASE),
                                  column_mean(dataset, &times, HEAD) * assessment->head_scale},
                                 .p_value = 1});
        if (most < MIN_SAMPLES * dataset->sample)
            continue;
        if (reference)
            for_each_run (side, run, dataset)
                times.of[side][run] *= unit / at_least_a_sample(dataset, reference->of[side][run]);
        p_values[tested.count] = p_nonzero(difference(dataset, &times, dataset->sample / 2));
        vec_push(&tested, (uint32_t)assessment->changes.count - 1);
    }
    holm_correct(p_values, tested.count);
    for (size_t i = 0; i < tested.count; i++)
        assessment->changes.items[tested.items[i]].p_value = p_values[i];
    vec_sort(&assessment->changes, worst_first);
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
    assessment->has_reference = !dataset->is_of_memory && isfinite(assessment->measured.error) &&
                                find_reference(dataset, &totals, &reference);
    if (assessment->has_reference) {
        assessment->relative = growth(dataset, &totals, &reference);
        assessment->is_normalized = p_nonzero(growth(dataset, &reference, NULL)) > UNIFORM_P;
    }
    if (assessment->is_normalized)
        assessment->head_scale =
            column_mean(dataset, &reference, BASE) / column_mean(dataset, &reference, HEAD);
    find_changes(assessment, dataset, assessment->is_normalized ? &reference : NULL);
}

void assessment_deinit(struct assessment *assessment)
{
    vec_deinit(&assessment->changes);
}

struct estimate assessment_slowdown(const struct assessment *assessment, double threshold)
{
    bool tells_all = assessment->is_normalized && assessment->relative.value > log1p(threshold);
    return tells_all ? assessment->relative : assessment->measured;
}

/* The p-values that one look demands. */
struct significance {
    double alarm;
    double pass;
    double agreement;
    double clearance;
};

static bool has_grown(struct estimate growth, double limit, const struct significance *levels)
{
    return p_above(growth, 0) < levels->alarm && p_above(growth, limit) < levels->clearance;
}

static bool has_slower_method(const struct assessment *assessment)
{
    vec_for_each (change, &assessment->changes)
        if (change->time[HEAD] > change->time[BASE] && change->p_value < SIGNIFICANT_P)
            return true;
    return false;
}

/* Without agreement, the reference would turn a gain in most methods into a loss in the rest. */
static enum verdict decide(const struct assessment *assessment, double threshold,
                           const struct significance *levels)
{
    double limit = log1p(threshold);
    if (p_below(assessment->measured, limit) < levels->pass)
        return VERDICT_PASS;
    if (has_grown(assessment->measured, limit, levels))
        return VERDICT_REGRESSION;
    if (assessment->has_reference && has_grown(assessment->relative, limit, levels) &&
        has_slower_method(assessment) && p_above(assessment->measured, 0) < levels->agreement)
        return VERDICT_REGRESSION;
    return VERDICT_INCONCLUSIVE;
}

enum verdict verdict_at_end(const struct assessment *assessment, double threshold)
{
    static const struct significance last = {LAST_FALSE_ALARM, LAST_FALSE_PASS, LAST_AGREEMENT,
                                             0.5};
    return decide(assessment, threshold, &last);
}

/* A look takes time, and after many pairs one more tells little. */
bool sequential_test_wants_look(const struct sequential_test *test, size_t pairs)
{
    return pairs >= FIRST_LOOK && pairs > test->looked_at + test->looked_at / 16;
}

/* By pair n, all but (FIRST_LOOK - 1) / n of the early chances is spent, however long it goes on.
 */
enum verdict sequential_test_look(struct sequential_test *test, const struct assessment *assessment,
                                  size_t pairs)
{
    double before = test->looked_at ? (double)test->looked_at : FIRST_LOOK - 1;
    double part = (FIRST_LOOK - 1) * (1 / before - 1 / (double)pairs);
    test->looked_at = pairs;
    struct significance early = {EARLY_FALSE_ALARM * part, EARLY_FALSE_PASS * part, EARLY_AGREEMENT,
                                 EARLY_CLEARANCE};
    return decide(assessment, test->threshold, &early);
}

bool another_pair_fits(size_t done, uint64_t spent_ns, uint64_t limit_ns)
{
    return done <= SERIES_MAX_RUNS && spent_ns + spent_ns / done <= limit_ns;
}
