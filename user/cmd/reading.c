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

bool reading_option(struct reading *reading, int option, char *value, struct error *err)
{
    struct selection *selection = &reading->selection;
    struct condition condition;
    uint64_t limit;
    switch (option) {
    case OPTION_WHERE:
        if (!condition_parse(value, &condition, err))
            return fail_within(err, "--where");
        vec_push(&selection->where, condition);
        return true;
    case OPTION_FOCUS:
    case OPTION_IGNORE:
        vec_push(option == OPTION_FOCUS ? &selection->focus : &selection->ignore, value);
        return true;
    case OPTION_SINCE:
    case OPTION_UNTIL:
        *(option == OPTION_SINCE ? &reading->since : &reading->until) = value;
        return true;
    case OPTION_SORT:
        reading->order = strcmp(value, "total") == 0 ? BY_TOTAL : BY_SELF;
        return reading->order == BY_TOTAL || strcmp(value, "self") == 0 ||
               fail(err, "--sort takes self or total, not '%s'", value);
    default:
        if (!parse_number(value, 0, UINT32_MAX, &limit, err))
            return fail_within(err, "--limit");
        reading->limit = limit ?: SIZE_MAX;
        return true;
    }
}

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

bool reading_load(const struct reading *reading, int count, char **paths, struct profile *profile,
                  struct error *err)
{
    struct time_window window = {reading->selection.since_unix_ns,
                                 reading->selection.until_unix_ns};
    if (count == 0 && !store_load_path(profile, DEFAULT_PROFILE, window, err)) {
        if (err->code == ENOENT)
            fail_advise(err, "Name a profile, or make one with 'rbpf record'");
        return false;
    }
    for (int i = 0; i < count; i++)
        if (!store_load_path(profile, paths[i], window, err))
            return false;
    if (profile->files)
        return true;
    return fail(err, reading->since || reading->until
                         ? "nothing was recorded in that period. Check --since and --until, which "
                           "are local times"
                         : "there is no profile that can be read");
}
