#include "context/rules.h"

#include <criterion/criterion.h>

#include "base/alloc.h"
#include "context/place.h"
#include "naming/runs.h"
#include "naming/work.h"
#include "random.h"

static bool is_same_method(const struct rule *a, const struct rule *b)
{
    return a->method == b->method && a->owner == b->owner;
}

/* What the walkers rely on. */
static void check_rules(const struct context_rules *rules)
{
    for (size_t i = 0; i < rules->count; i++) {
        const struct rule *rule = &rules->rules[i];
        cr_assert_eq(!rule->method, i < rules->fiber_count);
        cr_assert(rule->step_count <= MAX_RULE_STEPS && rule->slot <= SLOT_OF_RUNS);
        for (size_t step = 0; step < rule->step_count; step++) {
            const struct step *taken = &rules->steps[rule->first_step + step];
            cr_assert(step || taken->kind <= STEP_FIBER_LOCAL);
            cr_assert(taken->kind != STEP_SEND || step + taken->number < rule->step_count);
        }
        for (size_t later = i + 1; rule->method && later < rules->count; later++)
            cr_assert(!is_same_method(rule, &rules->rules[later]) ||
                      (later - i < MAX_RULES_OF_METHOD &&
                       is_same_method(rule, &rules->rules[later - 1])));
    }
}

Test(rules, the_frameworks_leave_room_for_the_most_labels)
{
    struct label_options options = {.count = MAX_LABELS, .when = "profile"};
    for (size_t i = 0; i < MAX_LABELS; i++)
        options.keys[i] = "a=Kernel#require:$1[0][1][2][3][4][5][6][7][8][9][0][1][2][3][4]";
    struct error err;
    struct rule_set *set = rule_set_create(&options, &err);
    cr_assert(set, "%s", err.message);
    cr_assert_eq(set->rules.count, framework_marker_count + MAX_LABELS + 2);
    cr_assert_eq(set->meanings[set->rules.required - 1].purpose, RULE_WHEN);
    cr_assert_eq(set->meanings[set->rules.file_rule - 1].purpose, RULE_FILE);
    check_rules(&set->rules);
    rule_set_destroy(set);
}

static struct context_rules rules_of(const char *label)
{
    struct error err;
    struct rule_set *set =
        rule_set_create(&(struct label_options){{label}, 1, .no_context = true}, &err);
    cr_assert(set, "%s", err.message);
    struct context_rules rules = set->rules;
    rule_set_destroy(set);
    return rules;
}

Test(rules, spellings_of_one_place_give_one_rule)
{
    static const char *const pairs[][2] = {
        {"a", "a=a"},
        {"rack.session", "a=rack.session"},
        {"a=b[:c]", "a=b[\"c\"]"},
        {"a=b['c']", "a=b[:\"c\"]"},
        {"a=A::B#c:@d", "a=A::B#c:self.@d"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
        struct context_rules one = rules_of(pairs[i][0]), other = rules_of(pairs[i][1]);
        cr_assert_arr_eq(&one, &other, sizeof(one), "%s", pairs[i][1]);
    }
    cr_assert_neq(rules_of("a=A.b:c").rules[0].owner, rules_of("a=A#b:c").rules[0].owner);
    cr_assert_eq(rules_of("a=Current.@user").fiber_count, 1);
    cr_assert_eq(rules_of("a=A#[]:selfish").steps[0].kind, STEP_LOCAL);
}

Test(rules, any_label_is_refused_with_a_cause_or_compiles)
{
    static const char *const pieces[] = {
        "a=",  "A", "::", "#",  ".", ":",      "self", "$1",
        "$",   "[", "]",  "\"", "'", ".class", ".@b",  "@",
        "[0]", "c", "é",  "=",  " ", "[:d]",   "A#e:", "9999999999999999999"};
    uint64_t seed = 13;
    size_t accepted = 0;
    for (int round = 0; round < 20000; round++) {
        char label[256] = "a=";
        for (int left = (int)(random_uniform(&seed) * 7); left; left--) {
            const char *piece = pieces[(size_t)(random_uniform(&seed) * 1e6) % ARRAY_SIZE(pieces)];
            snprintf(label + strlen(label), sizeof(label) - strlen(label), "%s", piece);
        }
        struct error err = {0};
        if (!label_check(label, &err)) {
            cr_assert(err.message[0], "%s", label);
        } else if (accepted++ % 16 == 0) {
            struct context_rules rules = rules_of(label);
            check_rules(&rules);
        }
    }
    cr_assert_gt(accepted, 1000);
}

Test(rules, a_relative_require_is_resolved_by_its_names)
{
    static const char *const cases[][3] = {
        {"/app/lib/a.rb", "b", "/app/lib/b"},
        {"/app/lib/a.rb", "./../c/b", "/app/c/b"},
        {"/a.rb", "../b", "/../b"},
        {"a.rb", "lib/b", "lib/b"},
        {"bin/a", "../b", "b"},
        {"../a.rb", "../b", "../../b"},
        {"/app/a.rb", "/other/b", "/other/b"},
        {"/app/a.rb", "x/y/../../b", "/app/b"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO_FREE char *path = work_resolve(cases[i][0], cases[i][1]);
        cr_assert_str_eq(path, cases[i][2]);
    }
}

#define SERIAL 1
#define NO_FORK ((struct fork_origin){0})

/* A sample of one fiber, in the run of `objects` unless that is zero. */
static uint64_t see(struct run_table *table, uint64_t time, uint32_t gc_stamp, uint64_t objects)
{
    struct sample_record record = {
        .header = {.serial = SERIAL}, .time = time, .fiber = 1, .gc_stamp = gc_stamp};
    uint64_t identity = objects ? run_table_identify(table, &record, NO_FORK, objects) : 0;
    run_table_end_others(table, &record);
    return identity;
}

Test(runs, the_same_addresses_are_another_run_only_after_a_gap_and_a_gc)
{
    CLEANUP(run_table_deinit) struct run_table table = {0};
    uint64_t first = see(&table, 10, 1, 7);
    cr_assert_eq(see(&table, 20, 2, 7), first);
    see(&table, 15, 2, 0); /* late, and so no gap */
    cr_assert_eq(see(&table, 30, 3, 7), first);
    see(&table, 40, 3, 0);
    cr_assert_eq(see(&table, 50, 3, 7), first);
    uint64_t second = see(&table, 60, 3, 8);
    cr_assert_neq(second, first);
    cr_assert_eq(see(&table, 45, 3, 7), first);
    cr_assert_eq(see(&table, 70, 4, 8), second);
    uint64_t third = see(&table, 80, 4, 7);
    cr_assert(third != first && third != second);
}

/* The first sample of a fork of that process, made just before. */
static uint64_t see_fork(struct run_table *table, uint64_t time, uint64_t objects)
{
    struct sample_record record = {.header = {.serial = time}, .time = time, .fiber = 1};
    return run_table_identify(table, &record, (struct fork_origin){SERIAL, time - 1}, objects);
}

Test(runs, a_fork_shares_a_run_with_its_parent_whichever_is_seen_first)
{
    CLEANUP(run_table_deinit) struct run_table table = {0};
    uint64_t first = see(&table, 10, 1, 7);
    cr_assert_eq(see_fork(&table, 20, 7), first);
    uint64_t second = see_fork(&table, 30, 8);
    cr_assert_neq(second, first);
    cr_assert_eq(see(&table, 40, 1, 8), second);
    cr_assert_neq(see_fork(&table, 50, 7), first); /* which had ended by then */
    cr_assert_neq(see_fork(&table, 60, 9), see_fork(&table, 70, 9));
}

Test(runs, a_run_that_is_seen_now_and_then_outlasts_any_number_of_fibers)
{
    CLEANUP(run_table_deinit) struct run_table table = {0};
    uint64_t first = see(&table, 1, 1, 7);
    for (uint64_t fiber = 2; fiber < 30000; fiber++) {
        run_table_identify(&table, &(struct sample_record){.time = fiber, .fiber = fiber}, NO_FORK,
                           7);
        if (fiber % 4000 == 0)
            cr_assert_eq(see(&table, fiber, 1, 7), first);
    }
    cr_assert_leq(table.recent.count + table.older.count, 8192);
}
