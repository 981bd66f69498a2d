#include "gate/measure.h"

#include <math.h>

#include "base/text.h"
#include "gate/elapsed.h"
#include "profile/foreign_facts.h"

/* Less than this is no rise in a count. It is also the least that a run's count may vary by. */
#define HALF_A_COUNT 0.5

/* GC explains the noise if the rest has at most this share of its error, in so many runs a side. */
#define MAX_ERROR_WITHOUT_GC 0.6
#define MIN_RUNS_TO_EXPLAIN 6

const struct measure_kind *measure_kind(enum measure_id id)
{
    static const struct measure_kind kinds[MEASURE_COUNT] = {
        [MEASURE_CPU] = {"cpu", "CPU time", "CPU time", NULL, false},
        [MEASURE_ELAPSED] = {"elapsed", "Elapsed time", "elapsed time", NULL, false},
        [MEASURE_OBJECTS] = {"objects", "Objects", "the number of objects", "objects", true},
        [MEASURE_WAITS] = {"waits", "Waits", "the number of waits", METRIC_NAME_WAITS, true},
        [MEASURE_QUERIES] = {"queries", "Queries", "the number of queries", METRIC_NAME_QUERIES,
                             true},
        [MEASURE_WAITING] = {"waiting", "Time waiting", "the time spent waiting", METRIC_NAME_WAITS,
                             false},
        [MEASURE_GC] = {"gc", "Time in GC", "the time in GC", NULL, false},
    };
    return &kinds[id];
}

/* The poll sampler sees only the long ones. */
static bool has_all_waits(const struct profile *profile)
{
    return profile_find_metric(profile, METRIC_NAME_WAITS) &&
           !text_equal(profile_sampler(profile), "poll");
}

/* Every Ruby allocates as it starts. If none seems to have, its counter could not be read. */
static bool has_objects(const struct profile *profile)
{
    uint32_t metric = profile_find_memory_metric(profile, MEMORY_OBJECTS);
    vec_for_each (sample, &profile->samples)
        if (metric && sample->metric == metric)
            return true;
    return metric && profile_fact(profile, "when");
}

/* Other profilers cannot tell CPU time within wall time, and some take no samples of GC. */
static bool peer_can_measure(const struct profile *profile, enum measure_id id)
{
    if (id != MEASURE_GC)
        return id != MEASURE_CPU || profile->mode != MODE_WALL;
    vec_for_each (sample, &profile->samples)
        if (state_is_gc(sample->state))
            return true;
    return false;
}

static bool can_measure(const struct profile *profile, enum measure_id id)
{
    if (profile_fact(profile, FACT_IMPORTED) && !peer_can_measure(profile, id))
        return false;
    if (id == MEASURE_WAITS || id == MEASURE_WAITING)
        return has_all_waits(profile);
    if (id == MEASURE_OBJECTS)
        return has_objects(profile);
    if (id == MEASURE_QUERIES)
        return profile_find_metric(profile, METRIC_NAME_QUERIES);
    return profile->mode != MODE_UNKNOWN && profile->mode != MODE_FAULTS && !profile->unweighted &&
           (id != MEASURE_ELAPSED || !profile->untimed);
}

/* A run beside another is given the elapsed time that it would have had with the CPU to itself. */
static void add_elapsed(double *values, const struct series *series, stretch_list *stretches)
{
    struct elapsed elapsed = elapsed_of(stretches);
    bool knows_waits = has_all_waits(&series->profile);
    values[MEASURE_WAITING] = (double)elapsed.blocked_ns;
    values[MEASURE_ELAPSED] = knows_waits && series_ran_together(series)
                                  ? values[MEASURE_CPU] + values[MEASURE_WAITING]
                                  : (double)elapsed.span_ns;
}

static void measure_run(double *values, const struct series *series, const struct view *view,
                        size_t run)
{
    const struct profile *profile = &series->profile;
    uint32_t waits = profile_find_metric(profile, METRIC_NAME_WAITS);
    uint32_t objects = profile_find_memory_metric(profile, MEMORY_OBJECTS);
    uint32_t queries = profile_find_metric(profile, METRIC_NAME_QUERIES);
    stretch_list stretches = {0};
    for (size_t i = series_run_start(series, run); i < series->runs.items[run].end; i++) {
        struct sample sample = profile->samples.items[i];
        if (!view_passes(view, &sample))
            continue;
        if (sample.metric == METRIC_TIME) {
            values[MEASURE_CPU] += sample.state <= STATE_GC_COMPACT ? (double)sample.weight : 0;
            values[MEASURE_GC] += state_is_gc(sample.state) ? (double)sample.weight : 0;
            stretches_add(&stretches, profile, &sample, false);
        } else if (sample.metric == waits) {
            values[MEASURE_WAITS] += state_is_blocking(sample.state) ? (double)sample.count : 0;
            stretches_add(&stretches, profile, &sample, true);
        } else if (sample.metric == objects || sample.metric == queries) {
            values[sample.metric == objects ? MEASURE_OBJECTS : MEASURE_QUERIES] +=
                (double)sample.weight;
        }
    }
    add_elapsed(values, series, &stretches);
    vec_deinit(&stretches);
}

/* The machine's speed does not move a count, so pairs would only cost degrees of freedom. */
static struct estimate estimate_rise(enum measure_id id, double *const values[SIDE_COUNT],
                                     size_t base_runs, size_t head_runs, bool paired)
{
    if (measure_kind(id)->is_count)
        return estimate_pooled(values[BASE], base_runs, values[HEAD], head_runs);
    return paired ? estimate_paired(values[BASE], values[HEAD], base_runs, 0)
                  : estimate_unpaired(values[BASE], base_runs, values[HEAD], head_runs, 0);
}

/* Without waits, it is the elapsed time beyond what the head's added CPU time accounts for. */
static void infer_waiting(double *values[][SIDE_COUNT], const size_t *runs,
                          const struct measure *cpu)
{
    double factor = cpu->mean[BASE] > 0 ? fmax(1, cpu->mean[HEAD] / cpu->mean[BASE]) : 1;
    for (enum side side = BASE; side < SIDE_COUNT; side++)
        for (size_t run = 0; run < runs[side]; run++)
            values[MEASURE_WAITING][side][run] =
                values[MEASURE_ELAPSED][side][run] * (side == BASE ? factor : 1);
}

static bool gc_explains_noise(double *values[][SIDE_COUNT], const size_t *runs,
                              const struct measure *cpu, bool paired)
{
    AUTO_FREE double *all = xcalloc(runs[BASE] + runs[HEAD], sizeof(*all));
    double *const rest[SIDE_COUNT] = {all, all + runs[BASE]};
    for (enum side side = BASE; side < SIDE_COUNT; side++) {
        if (runs[side] < MIN_RUNS_TO_EXPLAIN)
            return false;
        for (size_t run = 0; run < runs[side]; run++)
            rest[side][run] = values[MEASURE_CPU][side][run] - values[MEASURE_GC][side][run];
    }
    return estimate_rise(MEASURE_CPU, rest, runs[BASE], runs[HEAD], paired).error <
           MAX_ERROR_WITHOUT_GC * cpu->rise.error;
}

void measures_find(struct measure measures[MEASURE_COUNT], const struct series series[SIDE_COUNT],
                   const struct blame *blame, bool paired)
{
    size_t runs[] = {series[BASE].runs.count, series[HEAD].runs.count};
    AUTO_FREE double *all = xcalloc(MEASURE_COUNT * (runs[BASE] + runs[HEAD]), sizeof(*all));
    double *values[MEASURE_COUNT][SIDE_COUNT];
    for (enum measure_id id = 0; id < MEASURE_COUNT; id++) {
        values[id][BASE] = all + id * (runs[BASE] + runs[HEAD]);
        values[id][HEAD] = values[id][BASE] + runs[BASE];
        measures[id] = (struct measure){.is_known = can_measure(&series[BASE].profile, id) &&
                                                    can_measure(&series[HEAD].profile, id)};
    }
    for (enum side side = BASE; side < SIDE_COUNT; side++) {
        for (size_t run = 0; run < runs[side]; run++) {
            double of_run[MEASURE_COUNT] = {0};
            measure_run(of_run, &series[side], &blame->sides[side].view, run);
            for (enum measure_id id = 0; id < MEASURE_COUNT; id++) {
                values[id][side][run] = of_run[id];
                measures[id].mean[side] += of_run[id] / (double)runs[side];
            }
        }
    }
    if (!measures[MEASURE_WAITS].is_known)
        infer_waiting(values, runs, &measures[MEASURE_CPU]);
    for (enum measure_id id = 0; id < MEASURE_COUNT; id++) {
        measures[id].rise = estimate_rise(id, values[id], runs[BASE], runs[HEAD], paired);
        if (measure_kind(id)->is_count)
            measures[id].least_error =
                HALF_A_COUNT * sqrt(1 / (double)runs[BASE] + 1 / (double)runs[HEAD]);
    }
    measures[MEASURE_GC].explains_noise =
        gc_explains_noise(values, runs, &measures[MEASURE_CPU], paired);
}

double measure_limit(const struct measure *measure, enum measure_id id, double threshold)
{
    return fmax(threshold * measure->mean[BASE], measure_kind(id)->is_count ? HALF_A_COUNT : 0);
}

struct estimate measure_cautious_rise(const struct measure *measure)
{
    struct estimate rise = measure->rise;
    rise.error = fmax(rise.error, measure->least_error);
    return rise;
}

static double p_of_rise(const struct measure *measure)
{
    return p_above(measure_cautious_rise(measure), 0);
}

enum verdict measure_verdict(const struct measure *measure, enum measure_id id, double threshold,
                             struct significance levels)
{
    double limit = measure_limit(measure, id, threshold);
    if (p_below(measure->rise, limit) < levels.pass)
        return VERDICT_PASS;
    bool is_above = measure->rise.error == 0 || p_above(measure->rise, limit) < levels.clearance;
    return is_above && p_of_rise(measure) < levels.alarm ? VERDICT_REGRESSION
                                                         : VERDICT_INCONCLUSIVE;
}

bool measure_has_risen(const struct measure *measure, double amount)
{
    return measure->rise.value > 0 && measure->rise.value >= amount &&
           (!isfinite(measure->rise.error) || p_of_rise(measure) < SIGNIFICANT_P);
}
