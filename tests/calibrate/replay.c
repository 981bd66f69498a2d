/*
 * replay FOLDER: puts windows of the runs that collect.rb recorded through the decision rule of
 * `rbpf check`, and prints a row of a Markdown table for each kind of change.
 */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "gate/blame.h"
#include "import/folder.h"

#define THRESHOLD 0.05
#define MAX_TIME_NS (60 * NS_PER_S)
#define GUILTY "Shipping#quote"

/* What `check` spends outside the recordings: once on loading, and on each run. Rounded up. */
#define START_NS NS_PER_S
#define BETWEEN_RUNS_NS (30 * NS_PER_MS)

struct recording {
    struct series series[SIDE_COUNT]; /* the base variant, and the slow one */
    VEC(uint64_t) durations[SIDE_COUNT];
    struct blame blame;
    struct assessment whole; /* of all base runs against all slow ones */
};

struct pair {
    struct observation runs[SIDE_COUNT];
    uint64_t duration_ns;
};

typedef VEC(struct pair) pair_list;

/* All but the first two are made by scaling the head's samples. */
struct scenario {
    const char *title;
    bool is_slow;
    bool renames;
    double added;   /* if not 0, what the guilty method is scaled to add to the total */
    double uniform; /* a fraction, added to every method */
    double most;    /* the same for the largest methods, as far as they make up 60% */
};

static const struct scenario scenarios[] = {
    {.title = "identical code"},
    {.title = "one method slower", .is_slow = true},
    {.title = "the same, scaled to add just 10%", .is_slow = true, .added = 0.10},
    {.title = "scaled: largest method renamed", .renames = true},
    {.title = "scaled: most methods 15% faster", .most = -0.15},
    {.title = "scaled: all methods 5% slower", .uniform = 0.05},
    {.title = "scaled: all methods 10% slower", .uniform = 0.10},
};

struct score {
    size_t checks;
    size_t verdicts[VERDICT_REGRESSION + 1];
    size_t named;
    double seconds;
};

static bool load_run(void *context, const char *path, struct error *err)
{
    struct recording *recording = context;
    enum side side = text_ends_with(path, "-slow.rbpf") ? HEAD : BASE;
    struct series *series = &recording->series[side];
    uint64_t before = series->profile.duration_ns;
    if (!series_load(series, path, err))
        return false;
    vec_push(&recording->durations[side], series->profile.duration_ns - before);
    return true;
}

static void add_pair(pair_list *pairs, const struct recording *recording, enum side base_variant,
                     size_t base, enum side head_variant, size_t head)
{
    const struct blame_side *sides = recording->blame.sides;
    vec_push(
        pairs,
        (struct pair){{sides[base_variant].runs.items[base], sides[head_variant].runs.items[head]},
                      recording->durations[base_variant].items[base] +
                          recording->durations[head_variant].items[head] + 2 * BETWEEN_RUNS_NS});
}

/* The order was base, slow, slow, base: each run has a neighbour of either variant. */
static pair_list make_pairs(const struct recording *recording, bool is_slow)
{
    pair_list pairs = {0};
    size_t count = recording->durations[BASE].count;
    for (size_t i = 0; is_slow && i < count; i++)
        add_pair(&pairs, recording, BASE, i, HEAD, i);
    for (enum side variant = BASE; !is_slow && variant < SIDE_COUNT; variant++) {
        for (size_t i = variant == BASE; i + 1 < count; i += 2) {
            size_t swap = pairs.count % 2;
            add_pair(&pairs, recording, variant, i + swap, variant, i + 1 - swap);
        }
    }
    return pairs;
}

static size_t largest(const float *times, size_t count)
{
    size_t best = 0;
    for (size_t method = 1; method < count; method++)
        best = times[method] > times[best] ? method : best;
    return best;
}

static double *factors_of(const struct scenario *scenario, const struct observation *model,
                          size_t count)
{
    double *factors = xcalloc(count, sizeof(*factors));
    AUTO_FREE float *left =
        memcpy(xcalloc(count, sizeof(float)), model->gc_apart, count * sizeof(float));
    for (size_t method = 0; method < count; method++)
        factors[method] = 1 + scenario->uniform;
    for (double covered = 0; covered < 0.6 * model->total;) {
        size_t method = largest(left, count);
        covered += left[method];
        left[method] = 0;
        factors[method] *= 1 + scenario->most;
    }
    return factors;
}

/* A renamed method's time goes to method 0, which is otherwise blank. */
static float *scaled_copy(const float *times, const double *factors, size_t count, size_t renamed)
{
    float *copy = xcalloc(count, sizeof(*copy));
    for (size_t method = 1; method < count; method++)
        copy[method == renamed ? 0 : method] = (float)(times[method] * factors[method]);
    return copy;
}

/* Gives each head arrays of its own. */
static void scale_heads(pair_list *pairs, const struct scenario *scenario,
                        const struct recording *recording)
{
    size_t count = recording->blame.methods.count;
    const struct observation *model = &pairs->items[0].runs[BASE];
    AUTO_FREE double *factors = factors_of(scenario, model, count);
    size_t renamed = scenario->renames ? largest(model->own, count) : 0;
    const struct assessment *whole = &recording->whole;
    const struct change *worst = whole->changes.items;
    if (scenario->added > 0)
        factors[worst->id] += (scenario->added - expm1(whole->relative.value)) *
                              whole->total[BASE] / worst->time[HEAD];
    vec_for_each (pair, pairs) {
        struct observation *head = &pair->runs[HEAD];
        head->own = scaled_copy(head->own, factors, count, renamed);
        head->gc_apart = scaled_copy(head->gc_apart, factors, count, renamed);
        head->total = 0;
        for (size_t method = 0; method < count; method++)
            head->total += head->gc_apart[method];
    }
}

/* One check, whose warm-up is pair `first`. It goes round to the start if it reaches the end. */
static void replay(const struct blame *blame, const pair_list *pairs, size_t first,
                   struct score *score)
{
    AUTO_FREE struct observation *base = xcalloc(pairs->count, sizeof(*base));
    AUTO_FREE struct observation *head = xcalloc(pairs->count, sizeof(*head));
    struct dataset dataset = blame_dataset(blame, true);
    dataset.runs[BASE] = base;
    dataset.runs[HEAD] = head;
    struct sequential_test test = {0};
    CLEANUP(assessment_deinit) struct assessment assessment = {0};
    enum verdict verdict = VERDICT_INCONCLUSIVE;
    uint64_t spent = START_NS + pairs->items[first].duration_ns;
    size_t count = 0;
    while (!verdict && count + 1 < pairs->count &&
           another_round_fits(count + 1, spent, MAX_TIME_NS)) {
        const struct pair *pair = &pairs->items[(first + count + 1) % pairs->count];
        spent += pair->duration_ns;
        if (spent > MAX_TIME_NS)
            break;
        base[count] = pair->runs[BASE];
        head[count] = pair->runs[HEAD];
        dataset.counts[BASE] = dataset.counts[HEAD] = ++count;
        assessment_deinit(&assessment);
        assessment_init(&assessment, &dataset);
        if (sequential_test_wants_look(&test, count))
            verdict = verdict_of(&assessment, THRESHOLD, sequential_test_look(&test, count));
    }
    if (!verdict && count)
        verdict = verdict_of(&assessment, THRESHOLD, sequential_test_last_look(&test));

    score->checks++;
    score->verdicts[verdict]++;
    score->seconds += (double)(spent < MAX_TIME_NS ? spent : MAX_TIME_NS) / NS_PER_S;
    if (verdict == VERDICT_REGRESSION && assessment.changes.count)
        score->named +=
            strcmp(blame->methods.items[assessment.changes.items[0].id].name, GUILTY) == 0;
}

static void print_row(const struct scenario *scenario, const struct score *score, double recorded)
{
    double percent = 100.0 / (double)score->checks, mean = score->seconds / (double)score->checks;
    printf("| %s | %zu | %.0f | %.1f%% | %.1f%% | %.1f%% | ", scenario->title, score->checks,
           floor(recorded / mean), percent * (double)score->verdicts[VERDICT_PASS],
           percent * (double)score->verdicts[VERDICT_INCONCLUSIVE],
           percent * (double)score->verdicts[VERDICT_REGRESSION]);
    if (scenario->is_slow)
        printf("%.1f%% ", percent * (double)score->named);
    printf("| %.0f s |\n", mean);
}

static void run_scenario(const struct recording *recording, const struct scenario *scenario)
{
    pair_list pairs = make_pairs(recording, scenario->is_slow);
    if (!pairs.count)
        return;
    scale_heads(&pairs, scenario, recording);
    struct score score = {0};
    double recorded = 0;
    for (size_t first = 0; first < pairs.count; first++) {
        replay(&recording->blame, &pairs, first, &score);
        recorded += (double)pairs.items[first].duration_ns / NS_PER_S;
    }
    print_row(scenario, &score, recorded);
    vec_for_each (pair, &pairs) {
        free(pair->runs[HEAD].own);
        free(pair->runs[HEAD].gc_apart);
    }
    vec_deinit(&pairs);
}

static void assess_whole(struct recording *recording)
{
    struct dataset dataset = blame_dataset(&recording->blame, true);
    size_t runs = dataset.counts[BASE] + dataset.counts[HEAD];
    size_t pairs = runs / 2;
    assessment_init(&recording->whole, &dataset);
    struct assessment all = recording->whole;
    uint64_t wall =
        recording->series[BASE].profile.duration_ns + recording->series[HEAD].profile.duration_ns;
    printf("%zu runs of %.2f s. The base takes %.2f s of CPU time; the slow variant adds %.1f%% "
           "(%.1f%% against the reference).\nA pair's ratio deviates by %.1f%% (%.1f%%).\n\n",
           runs, (double)wall / NS_PER_S / (double)runs, all.total[BASE] / NS_PER_S,
           100 * expm1(all.measured.value), 100 * expm1(all.relative.value),
           100 * all.measured.error * sqrt((double)pairs),
           100 * all.relative.error * sqrt((double)pairs));
}

int main(int argc, char **argv)
{
    static struct recording recording;
    static const struct selection everything;
    struct error err = {.message = "give one folder of runs"};
    series_init(&recording.series[BASE]);
    series_init(&recording.series[HEAD]);
    if (argc != 2 || !folder_each_profile(argv[1], load_run, &recording, &err) ||
        !blame_init(&recording.blame, recording.series, &everything, &err)) {
        message("%s", err.message);
        return EXIT_FAILURE;
    }
    if (recording.durations[BASE].count != recording.durations[HEAD].count) {
        message("%s ends within a round. Run collect.rb again", argv[1]);
        return EXIT_FAILURE;
    }
    assess_whole(&recording);
    puts("| Head | Windows | Disjoint | Pass | Inconclusive | Regression | Named first | Mean time "
         "|\n"
         "|---|--:|--:|--:|--:|--:|--:|--:|");
    for (size_t i = 0; i < ARRAY_SIZE(scenarios); i++)
        run_scenario(&recording, &scenarios[i]);
    return EXIT_SUCCESS;
}
