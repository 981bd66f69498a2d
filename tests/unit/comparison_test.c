/* Matching, blame, explanations and budgets, on profiles whose every sample is known. */
#include "base/clock.h"
#include "gate/budget.h"
#include "gate/explanation.h"
#include "gate/stable_names.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

#define MAIN "<main>@/app/main.rb@0@1;"
#define RACK_2 "/gems/rack-2.2.0/lib/rack.rb"
#define RACK_3 "/other/gems/rack-3.0.1/lib/rack.rb"

static struct series series[SIDE_COUNT];
static struct comparison comparison;
static struct error err;
static const struct selection everything;

static void set_up(void)
{
    series_init(&series[BASE]);
    series_init(&series[HEAD]);
}

static void tear_down(void)
{
    comparison_deinit(&comparison);
    series_deinit(&series[BASE]);
    series_deinit(&series[HEAD]);
}

TestSuite(comparison, .init = set_up, .fini = tear_down);

/* Of the samples that follow. */
static enum work_key work_key;
static const char *work;

/* `stack` is frames divided by ";": NAME@FILE@FIRST_LINE@LINE, or the name of a C method. */
static void spend_in(enum side side, enum thread_state state, uint64_t ms, const char *stack)
{
    struct profile *profile = &series[side].profile;
    struct sample sample = {.weight = ms * NS_PER_MS, .count = ms, .state = state};
    AUTO_FREE char *copy = xstrdup(stack);
    for (char *rest = copy; rest;) {
        char *fields = strsep(&rest, ";");
        struct frame frame = {.name = profile_string(profile, strsep(&fields, "@"))};
        frame.kind = fields ? FRAME_RUBY : FRAME_CFUNC;
        if (fields) {
            frame.file = profile_string(profile, strsep(&fields, "@"));
            frame.first_line = (uint32_t)strtoul(fields, &fields, 10);
            frame.line = (uint32_t)strtoul(fields + 1, NULL, 10);
        }
        sample.stack = stacks_push(&profile->stacks, sample.stack, profile_frame(profile, &frame));
    }
    uint32_t key = profile_string(profile, work_key_name(work_key));
    struct context context = {
        .work = work ? profile_label(profile, 0, key, profile_string(profile, work)) : 0};
    sample.context = profile_context(profile, &context);
    profile_add_sample(profile, &sample);
}

static void spend(enum side side, uint64_t ms, const char *stack)
{
    spend_in(side, STATE_RUNNING, ms, stack);
}

static void end_run(enum side side)
{
    vec_push(&series[side].runs, (struct series_run){.end = series[side].profile.samples.count});
}

static bool try_to_compare(void)
{
    end_run(BASE);
    end_run(HEAD);
    return comparison_init(&comparison, series, false, &everything, &err);
}

static const struct change *expect_worst(const char *name, double base_ms, double head_ms)
{
    cr_assert(try_to_compare(), "%s", err.message);
    const struct change *worst = comparison.assessment.changes.items;
    cr_expect_str_eq(method_of_change(&comparison, worst)->name, name);
    cr_expect_float_eq(worst->time[BASE] / NS_PER_MS, base_ms, 0.001);
    cr_expect_float_eq(worst->time[HEAD] / NS_PER_MS, head_ms, 0.001);
    return worst;
}

Test(comparison, a_method_answers_for_its_blocks_and_the_libraries_that_it_calls)
{
    spend(BASE, 10, MAIN "A#a@/old/a.rb@3@4");
    spend(BASE, 90, MAIN "B#b@/old/b.rb@3@4;Rack.call@" RACK_2 "@1@2");
    spend(HEAD, 10, MAIN "A#a@/new/moved.rb@30@31");
    spend(HEAD, 5,
          MAIN "A#a@/new/moved.rb@30@32;Array#each;block in A#a@/new/moved.rb@32@33;Math.sqrt");
    spend(HEAD, 5, MAIN "A#a@/new/moved.rb@30@34;Integer#times@<internal:numeric>@1@2");
    spend(HEAD, 20, MAIN "A#a@/new/moved.rb@30@35;Rack.call@" RACK_2 "@1@2");
    spend(HEAD, 90, MAIN "B#b@/new/b.rb@3@4;Rack.call@" RACK_2 "@1@2");
    expect_worst("A#a", 10, 40);
    cr_expect_eq(comparison.assessment.changes.count, 2);
    cr_expect_not(comparison_knows_noise(&comparison));
}

Test(comparison, a_gem_whose_version_changed_answers_for_itself)
{
    spend(BASE, 10, MAIN "A#a@/app/a.rb@3@4;Rack.call@" RACK_2 "@1@2");
    spend(HEAD, 30, MAIN "A#a@/app/a.rb@3@4;Rack.call@" RACK_3 "@7@9");
    expect_worst("Rack.call", 10, 30);
    const struct version_change *change = comparison.blame.versions.items;
    cr_assert_eq(comparison.blame.versions.count, 1);
    cr_expect_str_eq(change->name, "rack");
    cr_expect_str_eq(change->version[BASE], "2.2.0");
    cr_expect_str_eq(change->version[HEAD], "3.0.1");
}

static void spend_on(enum side side, uint64_t ms, enum work_key key, const char *value)
{
    work_key = key;
    work = value;
    spend(side, ms, MAIN "A#a@/app/a.rb@3@4");
}

static void expect_context(size_t rank, const char *name, double base_ms, double head_ms)
{
    const struct change *change = &comparison.assessment.contexts.items[rank];
    cr_expect_str_eq(comparison.blame.contexts.all.items[change->id].name, name);
    cr_expect_float_eq(change->time[BASE] / NS_PER_MS, base_ms, 0.001);
    cr_expect_float_eq(change->time[HEAD] / NS_PER_MS, head_ms, 0.001);
}

Test(comparison, contexts_match_by_name_and_moved_examples_by_their_file)
{
    spend_on(BASE, 10, WORK_ENDPOINT, "GET /a:1");
    spend_on(HEAD, 40, WORK_ENDPOINT, "GET /a:1");
    spend_on(BASE, 10, WORK_TEST, "./spec/a_spec.rb:3");
    spend_on(HEAD, 30, WORK_TEST, "./spec/a_spec.rb:3");
    spend_on(BASE, 90, WORK_TEST, "./spec/b_spec.rb:3");
    spend_on(BASE, 10, WORK_TEST, "./spec/b_spec.rb:7");
    spend_on(HEAD, 90, WORK_TEST, "./spec/b_spec.rb:7");
    spend_on(HEAD, 11, WORK_TEST, "./spec/b_spec.rb:11");
    cr_assert(try_to_compare());
    cr_assert_eq(comparison.assessment.contexts.count, 3);
    expect_context(0, "GET /a:1", 10, 40);
    expect_context(1, "./spec/a_spec.rb:3", 10, 30);
    expect_context(2, "./spec/b_spec.rb", 100, 101);
}

Test(comparison, top_level_code_does_not_answer_for_a_library)
{
    spend(BASE, 10, MAIN "Rack.call@" RACK_2 "@1@2");
    spend(HEAD, 30, MAIN "Rack.call@" RACK_2 "@1@2");
    expect_worst("Rack.call", 10, 30);
}

Test(comparison, a_renamed_method_does_not_hide_the_guilty_one)
{
    spend(BASE, 60, MAIN "A#old@/app/a.rb@3@4");
    spend(BASE, 40, MAIN "B#b@/app/b.rb@3@4");
    spend(HEAD, 62, MAIN "A#new@/app/a.rb@3@4");
    spend(HEAD, 55, MAIN "B#b@/app/b.rb@3@4");
    const struct method *next = method_of_change(&comparison, expect_worst("B#b", 40, 55) + 1);
    cr_expect_str_eq(next->name, "A#new");
    cr_expect_str_eq(next->former_name, "A#old");
}

Test(comparison, new_calls_to_a_busy_library_do_not_lengthen_the_reference)
{
    for (size_t run = 0; run < 6; run++) {
        enum side side = run % SIDE_COUNT;
        spend(side, 100, MAIN "A#a@/app/a.rb@3@4");
        spend(side, 100, MAIN "B#b@/app/b.rb@3@4");
        spend(side, 800, MAIN "C#c@/app/c.rb@3@4;Rack.call@" RACK_2 "@1@2");
        if (side == HEAD)
            spend(side, 100, MAIN "D#d@/app/d.rb@3@4;Rack.call@" RACK_2 "@1@2");
        if (run < 4)
            end_run(side);
    }
    expect_worst("D#d", 0, 100);
    cr_assert(comparison.assessment.has_reference);
    cr_expect_float_eq(comparison.assessment.relative.value, log(1.1), 1e-6);
}

Test(comparison, the_new_line_is_named_although_a_hotter_one_moved)
{
    spend(BASE, 300, MAIN "B#b@/app/b.rb@1@2;A#a@/app/a.rb@10@11");
    spend(BASE, 20, MAIN "B#b@/app/b.rb@1@2;A#a@/app/a.rb@10@12");
    spend(HEAD, 100, MAIN "B#b@/app/b.rb@1@2;A#a@/app/a.rb@20@21;Array#sort");
    spend(HEAD, 304, MAIN "B#b@/app/b.rb@1@2;A#a@/app/a.rb@20@22");
    spend(HEAD, 21, MAIN "C#c@/app/c.rb@1@2;A#a@/app/a.rb@20@23");
    CLEANUP(explanation_deinit) struct explanation why;
    explanation_init(&why, &comparison, expect_worst("A#a", 320, 425));
    cr_assert_eq(why.lines.count, 1);
    cr_expect_eq(why.lines.items[0].line->line, 21);
    cr_expect_eq(why.lines.items[0].time[BASE], 0);
    cr_expect_str_eq(why.callees.items[0].callee, "Array#sort");
    cr_expect_str_eq(why.paths.items[0].callers[0], "B#b");
    cr_expect_str_eq(why.paths.items[0].callers[1], "<main>");
}

Test(comparison, different_modes_are_refused)
{
    spend(BASE, 10, "A#a");
    spend(HEAD, 10, "A#a");
    series[BASE].profile.mode = MODE_CPU;
    series[HEAD].profile.mode = MODE_WALL;
    cr_expect_not(try_to_compare());
    cr_expect(strstr(err.message, "different modes"));
}

Test(comparison, names_lose_what_changes_between_processes)
{
    AUTO_FREE char *name = stable_name("#<Class:0x00007f3a1c0e4b10>::Row#x0x1");
    cr_expect_str_eq(name, "#<Class>::Row#x0x1");
    cr_expect_str_eq(enclosing_method("rescue in block (2 levels) in A#a"), "A#a");
    cr_expect_str_eq(enclosing_method("block ("), "block (");
}

Test(comparison, budgets_measure_shares_and_the_times_of_a_mean_run)
{
    spend(HEAD, 50, MAIN "A#a@/app/a.rb@3@4;A#a@/app/a.rb@3@4;Rack.call@" RACK_2 "@1@2;Set#<<");
    spend(HEAD, 10, MAIN "block in A#a@/app/a.rb@3@4");
    end_run(HEAD);
    spend(HEAD, 20, MAIN "Rack.call@" RACK_2 "@1@2;B#b@/app/b.rb@3@4");
    spend_in(HEAD, STATE_GC_MARK, 15, MAIN "B#b@/app/b.rb@3@4");
    spend_in(HEAD, STATE_GC_SWEEP, 5, MAIN "B#b@/app/b.rb@3@4");
    end_run(HEAD);
    CLEANUP(budgets_deinit) budget_list budgets = {0};
    cr_assert(budgets_parse(&budgets,
                            "\xef\xbb\xbf# limits\r\nstate gc < 15% # the collector\r\n\r\n"
                            "\tmethod A#a<61%\ngem rack < 51%\nmethod Set#<< < 20ms\n"
                            "total < 1s\nmethod <main> < 100%\nmethod A#gone < 1ms",
                            "budgets", &err),
              "%s", err.message);
    cr_assert(budgets_measure(&budgets, &series[HEAD], &everything, &err));
    static const double used[] = {20, 60, 50, 25 * NS_PER_MS, 50 * NS_PER_MS, 100, 0};
    cr_assert_eq(budgets.count, ARRAY_SIZE(used));
    for (size_t i = 0; i < ARRAY_SIZE(used); i++)
        cr_expect_float_eq(budgets.items[i].used, used[i], 1e-6, "budget %zu", i);
    cr_expect_eq(budgets_count(&budgets, VERDICT_REGRESSION), 3);
}

Test(comparison, a_wrong_budget_is_refused_with_its_line)
{
    static const char *const wrong[] = {
        "state gc",     "state gc < 15", "state gcc < 15%", "gc < 15%",     "method < 1s",
        "total < 50%",  "total x < 1s",  "gem a < 0%",      "gem a < 101%", "gem a <",
        "gem a < nan%", "gem a <= 5%",   "gem a > 5%",      "gem a < 1,5%", "methods a < 1s",
    };
    for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
        CLEANUP(budgets_deinit) budget_list budgets = {0};
        AUTO_FREE char *text = xasprintf("total < 1s\n%s\n", wrong[i]);
        cr_expect_not(budgets_parse(&budgets, text, "budgets", &err), "%s", wrong[i]);
        cr_expect(strstr(err.message, "budgets:2: "), "%s", err.message);
    }
}
