#include "cmd/reading.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/moment.h"
#include "import/folder.h"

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

const struct option_row reading_options[] = {
    HELP_TEXT("\nWhich samples:\n"),
    {0, "where", "KEY=VALUE", "by pid, thread, state, container or label.KEY; also KEY!=VALUE",
     CALLS(reading_take_where)},
    {0, "focus", "PATTERN", "only stacks with a frame that matches", CALLS(reading_take_focus)},
    {0, "ignore", "PATTERN", "only stacks with no frame that matches", CALLS(reading_take_ignore)},
    {0, "since", "TIME", "14:00, '2025-03-01 14:00', or 10m for ten minutes ago",
     SETS_TEXT(struct reading, since)},
    {0, "until", "TIME", "the same", SETS_TEXT(struct reading, until)},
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
    struct time_window window = {reading->selection.since_unix_ns,
                                 reading->selection.until_unix_ns};
    if (!*paths && !store_load_path(profile, DEFAULT_PROFILE, window, err)) {
        if (err->code == ENOENT)
            fail_advise(err, "Name a profile, or make one with 'rbpf record'");
        return false;
    }
    for (; *paths; paths++)
        if (!store_load_path(profile, *paths, window, err))
            return false;
    if (profile->files)
        return true;
    return fail(err, reading->since || reading->until
                         ? "nothing was recorded in that period. Check --since and --until, which "
                           "are local times"
                         : "there is no profile that can be read");
}
