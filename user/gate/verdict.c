#include "gate/verdict.h"

#include <math.h>

#include "base/compare.h"

/* The chances of a wrong answer: in all early looks together, and in the last. */
#define EARLY_FALSE_ALARM 0.002
#define LAST_FALSE_ALARM 0.002
#define EARLY_FALSE_PASS 0.005
#define LAST_FALSE_PASS 0.045

/* How firmly the measured total must agree with a regression that the yardstick shows. */
#define EARLY_AGREEMENT 0.05
#define LAST_AGREEMENT 0.25

/* An early look also waits until the effect is this clear of the threshold. */
#define EARLY_CLEARANCE 0.05

#define FIRST_LOOK 5
#define MIN_GAUGED_RUNS 5

/* A method with fewer samples, in all runs of a side, is neither tested nor trusted. */
#define MIN_SAMPLES 20

/* A method belongs to the yardstick unless it strays this far from the median one. */
#define STRAY_P 0.02
#define STRAY_RATIO 1.5
#define MIN_YARDSTICK_SHARE 0.25
#define MIN_YARDSTICK_METHODS 3

/* A yardstick that moved as surely as this has changed itself: the machine is not to blame. */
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

#define for_each_run(side, run, evidence)                       \
    for (enum side(side) = BASE; (side) < SIDE_COUNT; (side)++) \
        for (size_t(run) = 0; (run) < (evidence)->counts[side]; (run)++)

static struct column column_create(const struct evidence *evidence)
{
    return (struct column){{xcalloc(evidence->counts[BASE], sizeof(double)),
                            xcalloc(evidence->counts[HEAD], sizeof(double))}};
}

static void column_deinit(struct column *column)
{
    free(column->of[BASE]);
    free(column->of[HEAD]);
}

static double column_sum(const struct evidence *evidence, const struct column *column,
                         enum side side)
{
    double sum = 0;
    for (size_t run = 0; run < evidence->counts[side]; run++)
        sum += column->of[side][run];
    return sum;
}

static double column_mean(const struct evidence *evidence, const struct column *column,
                          enum side side)
{
    return column_sum(evidence, column, side) / (double)evidence->counts[side];
}

static struct estimate difference(const struct evidence *evidence, const struct column *column,
                                  double resolution)
{
    const double *base = column->of[BASE], *head = column->of[HEAD];
    if (evidence->paired)
        return estimate_paired(base, head, evidence->counts[BASE], resolution);
    return estimate_unpaired(base, evidence->counts[BASE], head, evidence->counts[HEAD],
                             resolution);
}

/* A run with no samples may have taken up to one sample's time. */
static double at_least_a_sample(const struct evidence *evidence, double time)
{
    return fmax(time, evidence->sample);
}

static bool is_gauged(const struct evidence *evidence)
{
    bool varies = false;
    for_each_run (side, run, evidence) {
        if (evidence->runs[side][run].gauge == 0)
            return false;
        varies |= evidence->runs[side][run].gauge != evidence->runs[side][0].gauge;
    }
    return varies && evidence->counts[BASE] >= MIN_GAUGED_RUNS &&
           evidence->counts[HEAD] >= MIN_GAUGED_RUNS;
}

static struct estimate difference_at_equal_speed(const struct evidence *evidence,
                                                 const struct column *column, double resolution)
{
    CLEANUP(column_deinit) struct column speeds = column_create(evidence);
    for_each_run (side, run, evidence)
        speeds.of[side][run] = log(evidence->runs[side][run].gauge);
    struct measurements base = {column->of[BASE], speeds.of[BASE], evidence->counts[BASE]};
    struct measurements head = {column->of[HEAD], speeds.of[HEAD], evidence->counts[HEAD]};
    return (evidence->paired ? adjust_paired : adjust_unpaired)(base, head, resolution);
}

/* The logarithm of head over base, for `times` in units of `unit`, or else of the gauge. */
static struct estimate growth(const struct evidence *evidence, const struct column *times,
                              const struct column *unit)
{
    CLEANUP(column_deinit) struct column logarithms = column_create(evidence);
    for_each_run (side, run, evidence)
        logarithms.of[side][run] =
            log(at_least_a_sample(evidence, times->of[side][run]) /
                (unit ? at_least_a_sample(evidence, unit->of[side][run]) : 1));
    double typical = at_least_a_sample(evidence, column_mean(evidence, times, BASE));
    double resolution = evidence->sample / typical / 2;
    if (!unit && is_gauged(evidence))
        return difference_at_equal_speed(evidence, &logarithms, resolution);
    return difference(evidence, &logarithms, resolution);
}

/* Fills `shares` with a method's share of each run. False if it has too few samples on a side. */
static bool shares_of(const struct evidence *evidence, size_t method, struct column *shares)
{
    double times[SIDE_COUNT] = {0};
    for_each_run (side, run, evidence) {
        const struct observation *observation = &evidence->runs[side][run];
        times[side] += observation->steady[method];
        shares->of[side][run] =
            observation->steady[method] / at_least_a_sample(evidence, observation->total);
    }
    return fmin(times[BASE], times[HEAD]) >= MIN_SAMPLES * evidence->sample;
}

/* Head over base, for the share of the method in the middle. Zero if there is none. */
static double median_share_ratio(const struct evidence *evidence, struct column *shares)
{
    VEC(struct weighted) ratios = {0};
    for (size_t method = 0; method < evidence->method_count; method++) {
        if (!shares_of(evidence, method, shares))
            continue;
        double base = column_mean(evidence, shares, BASE);
        double head = column_mean(evidence, shares, HEAD);
        vec_push(&ratios, (struct weighted){head / base, fmin(base, head)});
    }
    double median = ratios.count ? weighted_median(ratios.items, ratios.count) : 0;
    vec_deinit(&ratios);
    return median;
}

static bool strays(const struct evidence *evidence, struct column *shares, double median)
{
    for (size_t run = 0; run < evidence->counts[HEAD]; run++)
        shares->of[HEAD][run] /= median;
    double ratio = column_mean(evidence, shares, HEAD) / column_mean(evidence, shares, BASE);
    return fabs(log(ratio)) > log(STRAY_RATIO) ||
           p_nonzero(difference(evidence, shares, 1e-6)) < STRAY_P;
}

/*
 * Whatever is left out still counts in the total that is measured against the yardstick. That is
 * why a renamed method and moved work come to nothing, however thinly they are spread.
 */
static bool find_yardstick(const struct evidence *evidence, const struct column *totals,
                           struct column *yardstick)
{
    CLEANUP(column_deinit) struct column shares = column_create(evidence);
    double median = median_share_ratio(evidence, &shares);
    size_t members = 0;
    for (size_t method = 0; method < evidence->method_count; method++) {
        if (!shares_of(evidence, method, &shares) || strays(evidence, &shares, median))
            continue;
        members++;
        for_each_run (side, run, evidence)
            yardstick->of[side][run] += evidence->runs[side][run].steady[method];
    }
    return members >= MIN_YARDSTICK_METHODS &&
           column_sum(evidence, yardstick, BASE) >=
               MIN_YARDSTICK_SHARE * column_sum(evidence, totals, BASE);
}

static int worst_first(const void *a, const void *b)
{
    const struct change *one = a, *other = b;
    double more = (other->time[HEAD] - other->time[BASE]) - (one->time[HEAD] - one->time[BASE]);
    return more != 0 ? (more > 0) - (more < 0) : compare_numbers(one->method, other->method);
}

/* With a yardstick, each run is tested as if the machine had gone at the base's mean speed. */
static void find_changes(struct assessment *assessment, const struct evidence *evidence,
                         const struct column *yardstick)
{
    CLEANUP(column_deinit) struct column times = column_create(evidence);
    CLEANUP(id_list_deinit) id_list tested = {0};
    AUTO_FREE double *p_values = xcalloc(evidence->method_count, sizeof(double));
    double unit = yardstick ? column_mean(evidence, yardstick, BASE) : 0;
    for (uint32_t method = 0; method < evidence->method_count; method++) {
        for_each_run (side, run, evidence)
            times.of[side][run] = evidence->runs[side][run].own[method];
        double most = fmax(column_sum(evidence, &times, BASE), column_sum(evidence, &times, HEAD));
        if (most == 0)
            continue;
        vec_push(&assessment->changes,
                 (struct change){method,
                                 {column_mean(evidence, &times, BASE),
                                  column_mean(evidence, &times, HEAD) * assessment->head_scale},
                                 .p_value = 1});
        if (most < MIN_SAMPLES * evidence->sample)
            continue;
        if (yardstick)
            for_each_run (side, run, evidence)
                times.of[side][run] *= unit / at_least_a_sample(evidence, yardstick->of[side][run]);
        p_values[tested.count] = p_nonzero(difference(evidence, &times, evidence->sample / 2));
        vec_push(&tested, (uint32_t)assessment->changes.count - 1);
    }
    holm_correct(p_values, tested.count);
    for (size_t i = 0; i < tested.count; i++)
        assessment->changes.items[tested.items[i]].p_value = p_values[i];
    vec_sort(&assessment->changes, worst_first);
}

void assessment_init(struct assessment *assessment, const struct evidence *evidence)
{
    CLEANUP(column_deinit) struct column totals = column_create(evidence);
    CLEANUP(column_deinit) struct column yardstick = column_create(evidence);
    for_each_run (side, run, evidence)
        totals.of[side][run] = evidence->runs[side][run].total;
    *assessment = (struct assessment){
        .total = {column_mean(evidence, &totals, BASE), column_mean(evidence, &totals, HEAD)},
        .measured = growth(evidence, &totals, NULL),
        .is_gauged = is_gauged(evidence),
        .head_scale = 1,
    };
    assessment->has_yardstick =
        isfinite(assessment->measured.error) && find_yardstick(evidence, &totals, &yardstick);
    if (assessment->has_yardstick) {
        assessment->relative = growth(evidence, &totals, &yardstick);
        assessment->is_evened = p_nonzero(growth(evidence, &yardstick, NULL)) > UNIFORM_P;
    }
    if (assessment->is_evened)
        assessment->head_scale =
            column_mean(evidence, &yardstick, BASE) / column_mean(evidence, &yardstick, HEAD);
    find_changes(assessment, evidence, assessment->is_evened ? &yardstick : NULL);
}

void assessment_deinit(struct assessment *assessment)
{
    vec_deinit(&assessment->changes);
}

struct estimate assessment_slowdown(const struct assessment *assessment, double threshold)
{
    bool tells_all = assessment->is_evened && assessment->relative.value > log1p(threshold);
    return tells_all ? assessment->relative : assessment->measured;
}

/* The p-values that one look demands. */
struct standard {
    double alarm;
    double pass;
    double agreement;
    double clearance;
};

static bool has_grown(struct estimate growth, double limit, const struct standard *standard)
{
    return p_above(growth, 0) < standard->alarm && p_above(growth, limit) < standard->clearance;
}

static bool has_culprit(const struct assessment *assessment)
{
    vec_for_each (change, &assessment->changes)
        if (change->time[HEAD] > change->time[BASE] && change->p_value < SIGNIFICANT_P)
            return true;
    return false;
}

/* Without agreement, the yardstick would turn a gain in most methods into a loss in the rest. */
static enum verdict decide(const struct assessment *assessment, double threshold,
                           const struct standard *standard)
{
    double limit = log1p(threshold);
    if (p_below(assessment->measured, limit) < standard->pass)
        return VERDICT_PASS;
    if (has_grown(assessment->measured, limit, standard))
        return VERDICT_REGRESSION;
    if (assessment->has_yardstick && has_grown(assessment->relative, limit, standard) &&
        has_culprit(assessment) && p_above(assessment->measured, 0) < standard->agreement)
        return VERDICT_REGRESSION;
    return VERDICT_INCONCLUSIVE;
}

enum verdict verdict_at_end(const struct assessment *assessment, double threshold)
{
    static const struct standard last = {LAST_FALSE_ALARM, LAST_FALSE_PASS, LAST_AGREEMENT, 0.5};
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
    struct standard early = {EARLY_FALSE_ALARM * part, EARLY_FALSE_PASS * part, EARLY_AGREEMENT,
                             EARLY_CLEARANCE};
    return decide(assessment, test->threshold, &early);
}

bool another_pair_fits(size_t done, uint64_t spent_ns, uint64_t limit_ns)
{
    return done <= SERIES_MAX_RUNS && spent_ns + spent_ns / done <= limit_ns;
}
