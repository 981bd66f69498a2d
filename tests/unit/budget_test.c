/* Counts and names in budgets, and what only the sampler's name or a metric of queries can show. */
#include "base/clock.h"
#include "gate/budget.h"
#include "gate/budget_count.h"
#include "gate/spelling.h"
#include "random.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <string.h>

#define TRIALS 2000
#define MAX_NAME 24

static struct series series;
static budget_list budgets;
static struct error err;
static const struct selection everything;

static void set_up(void)
{
    series_init(&series);
    series.profile.rate = 100;
    series.profile.mode = MODE_CPU;
    profile_set_fact(&series.profile, FACT_SAMPLER, "bpf");
}

static void tear_down(void)
{
    budgets_deinit(&budgets);
    series_deinit(&series);
}

TestSuite(budget, .init = set_up, .fini = tear_down);

static uint32_t add_metric(const char *name, enum unit unit)
{
    uint32_t id;
    cr_assert(profile_metric(&series.profile, &(struct metric){name, unit, false}, &id, &err));
    return id;
}

static void add(uint32_t metric, uint64_t weight, const char *endpoint, uint64_t request)
{
    struct profile *profile = &series.profile;
    uint32_t key = profile_string(profile, "endpoint");
    uint32_t work = profile_label(profile, 0, key, profile_string(profile, endpoint));
    profile_add_sample(
        profile,
        &(struct sample){
            .weight = weight,
            .count = 1,
            .metric = metric,
            .context = profile_context(profile, &(struct context){.work = work}),
            .run = profile_run(profile, &(struct run){.identity = request, .work = work})});
}

static void end_run(void)
{
    vec_push(&series.runs, (struct series_run){.end = series.profile.samples.count});
}

static bool hold_to(const char *text)
{
    budgets_deinit(&budgets);
    cr_assert(budgets_parse(&budgets, text, "budgets", &err), "%s", err.message);
    budgets_require_seen(&budgets);
    return budgets_measure(&budgets, &series, &everything, &err);
}

Test(budget, queries_are_of_a_mean_run_or_a_mean_request)
{
    uint32_t queries = add_metric(METRIC_NAME_QUERIES, UNIT_ITEMS);
    for (uint64_t request = 1; request <= 4; request++) {
        add(METRIC_TIME, 50 * NS_PER_MS, "Posts#index", request);
        add(queries, 5 * request, "Posts#index", request);
        add(METRIC_TIME, 50 * NS_PER_MS, "Health#show", 10 + request);
        if (request % 2 == 0)
            end_run();
    }
    cr_assert(hold_to("queries < 26\nqueries endpoint Posts#index < 12.5\n"
                      "queries endpoint Health#show < 1"),
              "%s", err.message);
    static const double used[] = {25, 12.5, 0};
    for (size_t i = 0; i < ARRAY_SIZE(used); i++) {
        cr_expect_float_eq(budgets.items[i].used, used[i], 1e-9, "budget %zu", i);
        cr_expect_eq(budgets.items[i].verdict, i == 1 ? VERDICT_REGRESSION : VERDICT_PASS);
    }
}

Test(budget, a_query_shows_a_request_that_no_tick_saw)
{
    uint32_t queries = add_metric(METRIC_NAME_QUERIES, UNIT_ITEMS);
    add(METRIC_TIME, 10 * NS_PER_MS, "Posts#index", 1);
    for (uint64_t request = 1; request <= 10; request++)
        add(queries, 1, "Posts#index", request);
    end_run();
    cr_assert(hold_to("endpoint Posts#index < 500us"), "%s", err.message);
    cr_expect_float_eq(budgets.items[0].used, NS_PER_MS, 1e-9);
    cr_expect_eq(budgets.items[0].verdict, VERDICT_REGRESSION);
}

Test(budget, no_waits_are_zero_only_where_all_were_counted)
{
    add(METRIC_TIME, 50 * NS_PER_MS, "Posts#index", 1);
    end_run();
    cr_expect_not(hold_to("waits < 1"));
    profile_add_waits_metric(&series.profile);
    cr_assert(hold_to("waits < 1"), "%s", err.message);
    cr_expect_eq(budgets.items[0].verdict, VERDICT_PASS);

    add(add_metric(METRIC_NAME_WAITS, UNIT_NANOSECONDS), NS_PER_S, "Posts#index", 1);
    profile_set_fact(&series.profile, FACT_SAMPLER, "poll");
    cr_expect_not(hold_to("waits < 5"));
    cr_expect(strstr(err.message, "only long waits"), "%s", err.message);
}

static size_t below(uint64_t *seed, size_t bound)
{
    return (size_t)(random_uniform(seed) * (double)bound);
}

static void expect_count(const char *text, uint64_t expected)
{
    double count = 0;
    cr_assert(budget_parse_count(text, &count, &err), "%s", err.message);
    cr_assert(count == (double)expected, "%s gave %f", text, count);
}

Test(budget, a_count_is_the_same_however_it_is_written)
{
    uint64_t seed = 1;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        uint64_t count = 1 + below(&seed, 1ULL << (1 + below(&seed, 40)));
        for (const char *separator = ",_ "; *separator; separator++) {
            struct formatted grouped = format_count(count);
            for (char *next = grouped.text; *next; next++)
                if (*next == ',')
                    *next = *separator;
            expect_count(grouped.text, count);
        }
        AUTO_FREE char *plain = xasprintf("%" PRIu64, count);
        AUTO_FREE char *k = xasprintf("%" PRIu64 ".%03" PRIu64 "k", count / 1000, count % 1000);
        expect_count(plain, count);
        expect_count(k, count);
        uint64_t round = 100000 * (1 + below(&seed, 9999));
        expect_count(format_short_count(round).text, round);
    }
}

Test(budget, a_doubtful_count_is_refused)
{
    static const char *const wrong[] = {
        "",       "k",        "0",         "-1",    "1,5",   "1,5k", "0,500",
        "1,0000", "1234,567", "1,000 000", "2.000", "1.2.3", "1_",   "_1",
        "2m",     "2MB",      "1e6",       "0x10",  "inf",   "5.",   "9999999999G"};
    double count;
    for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
        cr_expect_not(budget_parse_count(wrong[i], &count, &err), "%s", wrong[i]);
}

/* The textbook's table for the optimal string alignment distance. */
static unsigned full_distance(const char *a, const char *b)
{
    unsigned table[2 * MAX_NAME][2 * MAX_NAME] = {{0}};
    size_t rows = strlen(a), columns = strlen(b);
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            double best = (double)(i + j);
            if (i && j)
                best = fmin(table[i - 1][j - 1] + (a[i - 1] != b[j - 1]),
                            1 + fmin(table[i - 1][j], table[i][j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = fmin(best, table[i - 2][j - 2] + 1);
            table[i][j] = (unsigned)best;
        }
    }
    return table[rows][columns];
}

Test(budget, the_distance_of_names_is_the_textbooks_within_its_bound)
{
    uint64_t seed = 2;
    size_t found[SPELLING_FAR + 1] = {0};
    for (size_t trial = 0; trial < TRIALS; trial++) {
        char name[MAX_NAME] = {0}, typed[2 * MAX_NAME] = {0}, *end = typed;
        for (size_t i = 0, length = below(&seed, MAX_NAME); i < length; i++) {
            name[i] = "abc"[below(&seed, 3)];
            if (below(&seed, 10))
                *end++ = name[i];
            if (!below(&seed, 10))
                *end++ = "abc"[below(&seed, 3)];
        }
        unsigned full = full_distance(typed, name);
        unsigned expected =
            full < SPELLING_FAR && 4 * (size_t)full <= strlen(typed) ? full : SPELLING_FAR;
        cr_assert_eq(spelling_distance(typed, name), expected, "%s and %s", typed, name);
        found[expected]++;
    }
    for (size_t distance = 0; distance <= SPELLING_FAR; distance++)
        cr_expect_gt(found[distance], 0, "no pair is %zu apart", distance);
}
