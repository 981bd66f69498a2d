/* Views and exports of made-up metrics, beside time. */
#include "analysis/view.h"

#include <criterion/criterion.h>
#include <string.h>

#include "analysis/hottest.h"
#include "analysis/subset.h"
#include "base/clock.h"
#include "export/export.h"
#include "export/report.h"

#define START_NS (1000 * NS_PER_S)

enum {
    ALLOCATED = METRIC_TIME + 1,
    RETAINED,
};

static void add(struct profile *profile, uint32_t metric, uint32_t process, uint64_t second,
                const char *method, uint64_t weight)
{
    uint32_t frame =
        profile_frame(profile, &(struct frame){.name = profile_string(profile, method)});
    profile_add_sample(
        profile,
        &(struct sample){.start_ns = second * NS_PER_S,
                         .weight = weight,
                         .count = 1,
                         .metric = metric,
                         .context = profile_context(profile, &(struct context){.process = process}),
                         .stack = stacks_push(&profile->stacks, 0, frame)});
}

static void build(struct profile *profile)
{
    static const struct metric metrics[] = {{"allocated", UNIT_BYTES, false},
                                            {"retained", UNIT_ITEMS, true}};
    profile_init(profile);
    profile->start_unix_ns = START_NS;
    for (uint32_t i = 0, id; i < ARRAY_SIZE(metrics); i++) {
        struct error err;
        cr_assert(profile_metric(profile, &metrics[i], &id, &err));
        profile_add_process(profile, &(struct process){.pid = 100 + i});
    }
    add(profile, METRIC_TIME, 1, 0, "work", 4 * NS_PER_S);
    add(profile, ALLOCATED, 1, 1, "work", 1ULL << 30);
    add(profile, ALLOCATED, 1, 2, "load", 5ULL << 30);
    add(profile, RETAINED, 1, 3, "work", 30);
    add(profile, RETAINED, 1, 3, "cache", 5);
    add(profile, RETAINED, 1, 1, "work", 10);
    add(profile, RETAINED, 1, 1, "load", 7);
    add(profile, RETAINED, 2, 0, "work", 200);
}

static struct amount total_of(struct selection selection)
{
    CLEANUP(profile_deinit) struct profile profile;
    build(&profile);
    CLEANUP(view_deinit) struct view view;
    struct error err;
    cr_assert(view_init(&view, &profile, &selection, &err));
    return view.total;
}

static uint64_t value_between(uint32_t metric, uint64_t since_s, uint64_t until_s)
{
    return total_of((struct selection){.metric = metric,
                                       .since_unix_ns = START_NS + since_s * NS_PER_S,
                                       .until_unix_ns = START_NS + until_s * NS_PER_S})
        .value;
}

Test(view, two_metrics_are_never_added)
{
    struct amount time = total_of((struct selection){0});
    struct amount bytes = total_of((struct selection){.metric = ALLOCATED});
    cr_assert(time.value == 4 * NS_PER_S && time.count == 1 && time.unit == UNIT_NANOSECONDS);
    cr_assert(bytes.value == 6ULL << 30 && bytes.count == 2 && bytes.unit == UNIT_BYTES);

    CLEANUP(profile_deinit) struct profile profile;
    build(&profile);
    CLEANUP(hottest_deinit) struct hottest hottest = {0};
    hottest_add(&hottest, &profile);
    cr_assert_str_eq(hottest_name(&hottest), "work");
}

Test(view, a_period_cuts_only_time)
{
    cr_assert_eq(value_between(METRIC_TIME, 0, 2), 2 * NS_PER_S);
    cr_assert_eq(value_between(ALLOCATED, 0, 2), 1ULL << 30);
    cr_assert_eq(value_between(ALLOCATED, 2, 3), 5ULL << 30);
}

Test(view, a_level_is_the_last_reading_of_each_process)
{
    cr_assert_eq(value_between(RETAINED, 0, 9), 30 + 5 + 200);
    cr_assert_eq(value_between(RETAINED, 0, 2), 10 + 7 + 200);
    const char *gone = "load";
    cr_assert_eq(total_of((struct selection){.metric = RETAINED, .focus = {&gone, 1, 1}}).value, 0);
}

Test(view, a_subset_can_keep_every_metric_and_reading)
{
    CLEANUP(profile_deinit) struct profile profile;
    build(&profile);
    const char *pattern = "work";
    struct selection selection = {.metric = RETAINED, .focus = {&pattern, 1, 1}};
    CLEANUP(view_deinit) struct view view;
    struct error err;
    cr_assert(view_init(&view, &profile, &selection, &err));
    for (int every_metric = 0; every_metric < 2; every_metric++) {
        CLEANUP(subset_deinit) struct subset subset;
        subset_init(&subset, &view, every_metric);
        cr_assert_eq(subset.profile.samples.count, every_metric ? 5 : 2);
        cr_assert_eq(subset.view.total.value, 230);
        cr_assert_eq(subset.view.unfiltered.value, 235);
    }
}

Test(view, exports_state_the_unit)
{
    static const char *const wanted[][2] = {
        {"text", "6 GiB of allocated in 2 samples"},
        {"text", "83.3%    5 GiB  load"},
        {"svg", "width is allocated"},
        {"collapsed", "load 5368709120\n"},
        {"json", "\"weight\":5368709120"},
        {"json", "\"metric\":\"allocated\",\"unit\":\"bytes\""},
        {"speedscope", "\"unit\":\"bytes\""},
        {"firefox", "\"weightType\":\"bytes\""},
        {"firefox", "\"time\":[1000.000,1000.000,2000.000,2000.000]"},
        {"html", "\"timed\":false,\"metrics\":[{\"name\":\"allocated\""},
        {"html", "\"words\":\"of allocated\",\"unit\":\"bytes\""},
    };
    CLEANUP(profile_deinit) struct profile profile;
    build(&profile);
    const struct report_options options = {.selection.metric = ALLOCATED};
    for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
        AUTO_FREE char *text = NULL;
        size_t size;
        struct error err;
        FILE *out = open_memstream(&text, &size);
        cr_assert(export_profile(&profile, export_format_by_name(wanted[i][0], &err), &options, out,
                                 &err));
        fclose(out);
        cr_assert(strstr(text, wanted[i][1]), "%s lacks %s:\n%.2000s", wanted[i][0], wanted[i][1],
                  text);
    }
}
