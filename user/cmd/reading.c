#include "cmd/reading.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/moment.h"
#include "base/text.h"
#include "import/paths.h"

#define NS_PER_DAY (86400 * NS_PER_S)

void reading_deinit(struct reading *reading)
{
    vec_deinit(&reading->selection.where);
    vec_deinit(&reading->selection.focus);
    vec_deinit(&reading->selection.ignore);
}

bool reading_take_where(void *settings, char *value, struct error *err)
{
    struct reading *reading = settings;
    struct condition condition;
    if (!condition_parse(value, &condition, err))
        return fail_within(err, "--where");
    vec_push(&reading->selection.where, condition);
    return true;
}

bool reading_take_focus(void *settings, char *value, struct error *err)
{
    (void)err;
    vec_push(&((struct reading *)settings)->selection.focus, value);
    return true;
}

bool reading_take_ignore(void *settings, char *value, struct error *err)
{
    (void)err;
    vec_push(&((struct reading *)settings)->selection.ignore, value);
    return true;
}

bool reading_take_sort(void *settings, char *value, struct error *err)
{
    struct reading *reading = settings;
    reading->order = strcmp(value, "total") == 0 ? BY_TOTAL : BY_SELF;
    return reading->order == BY_TOTAL || strcmp(value, "self") == 0 ||
           fail(err, "--sort takes self or total, not '%s'", value);
}

bool reading_take_limit(void *settings, char *value, struct error *err)
{
    struct reading *reading = settings;
    uint64_t limit;
    if (!parse_number(value, 0, UINT32_MAX, &limit, err))
        return fail_within(err, "--limit");
    reading->limit = limit ?: SIZE_MAX;
    return true;
}

static bool take_mode(void *settings, char *value, struct error *err)
{
    struct reading *reading = settings;
    return mode_by_name(value, &reading->mode) ||
           fail(err, "--mode takes cpu, wall, alloc or faults, not '%s'", value);
}

bool reading_take_metric(void *settings, char *value, struct error *err)
{
    (void)err;
    /* JSON spells them with an underscore. */
    if (text_starts_with(value, "retained_"))
        value[strlen("retained")] = '-';
    ((struct reading *)settings)->selection.metric_name = value;
    return true;
}

const struct option_row reading_options[] = {
    HELP_TEXT("\nWhich samples:\n"),
    {0, "metric", "NAME",
     "time or queries; or in a profile of allocations objects,\nbytes, retained-objects or "
     "retained-bytes;\nor one that another profiler's file has",
     CALLS(reading_take_metric)},
    {0, "where", "KEY=VALUE",
     "by endpoint, job, test, query, require, class, run, pid,\n"
     "thread, state, container or label.KEY; also KEY!=VALUE",
     CALLS(reading_take_where)},
    {0, "focus", "PATTERN", "only stacks with a frame that matches", CALLS(reading_take_focus)},
    {0, "ignore", "PATTERN", "only stacks with no frame that matches", CALLS(reading_take_ignore)},
    {0, "idle", NULL, "also threads that wait for work",
     SETS_TRUE(struct reading, selection.with_idle)},
    {0, "since", "TIME", "14:00, '2025-03-01 14:00', or 10m for ten minutes ago",
     SETS_TEXT(struct reading, since)},
    {0, "until", "TIME", "the same", SETS_TEXT(struct reading, until)},
    {'m', "mode", "cpu|wall|alloc|faults",
     "only files of this mode; cpu for a folder that has several", CALLS(take_mode)},
    HELP_TEXT("A PATTERN is part of a name or a path, or a regular expression.\n"),
    {0},
};

bool reading_finish(struct reading *reading, struct error *err)
{
    uint64_t now = clock_ns(CLOCK_REALTIME);
    uint64_t *since = &reading->selection.since_unix_ns, *until = &reading->selection.until_unix_ns;
    bool time_of_day;
    if (reading->since && !parse_moment(reading->since, now, since, &time_of_day, err))
        return fail_within(err, "--since");
    if (!reading->until)
        return true;
    if (!parse_moment(reading->until, now, until, &time_of_day, err))
        return fail_within(err, "--until");
    /* A time of day ends the period that --since began, also past midnight or in the future. */
    if (*since && time_of_day &&
        !parse_moment(reading->until, *since + NS_PER_DAY, until, &time_of_day, err))
        return false;
    return *until > *since || fail(err, "--until must be later than --since");
}

bool reading_load(const struct reading *reading, char **paths, struct profile *profile,
                  struct error *err)
{
    struct file_choice choice = {
        .window = {reading->selection.since_unix_ns, reading->selection.until_unix_ns},
        .mode = reading->mode};
    if (import_paths(profile, *paths ? paths : (char *[]){DEFAULT_PROFILE, NULL}, choice, err))
        return true;
    return !*paths && err->code == ENOENT &&
           fail_advise(err, "Name a profile, or make one with 'rbpf record'");
}
