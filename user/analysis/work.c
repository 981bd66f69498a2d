#include "analysis/work.h"

#include <string.h>

#include "base/compare.h"
#include "base/keyed.h"

enum share share_of(const struct profile *profile, uint32_t context, enum thread_state state)
{
    if (state_is_gc(state))
        return SHARE_GC;
    if (state == STATE_GVL_WAIT)
        return SHARE_GVL;
    if (work_value(profile, context, WORK_QUERY))
        return SHARE_DB;
    if (state == STATE_CPU_WAIT)
        return SHARE_CPU_WAIT;
    return state == STATE_RUNNING || state == STATE_NOGVL ? SHARE_RUBY : SHARE_WAIT;
}

/* `index` leads from a value to 1 + its group. */
static void add_row(work_groups *groups, struct map *index, const struct profile *profile,
                    enum work_key key, const struct row *row)
{
    const char *value = work_value(profile, row->context, key);
    struct work_group *group =
        vec_keyed(groups, index, (uintptr_t)value, (struct work_group){.value = value});
    amount_add(&group->amount, &row->amount);
    group->shares[share_of(profile, row->context, row->state)] += row->amount.value;
    vec_push(&group->rows, row);
}

static int compare_groups(const void *first, const void *second)
{
    const struct work_group *a = first, *b = second;
    if (!a->value || !b->value)
        return !a->value - !b->value;
    return compare_numbers(b->amount.value, a->amount.value) ?: strcmp(a->value, b->value);
}

work_groups work_groups_of(const struct view *view, enum work_key key)
{
    work_groups groups = {0};
    CLEANUP(map_deinit) struct map index = {0};
    vec_for_each (row, &view->rows)
        add_row(&groups, &index, view->profile, key, row);
    vec_for_each (row, &view->wait_rows)
        add_row(&groups, &index, view->profile, key, row);
    vec_sort(&groups, compare_groups);
    return groups;
}

static bool is_in_run(const struct profile *profile, const struct row *row)
{
    for (enum work_key key = 0; work_key_has_runs(key); key++)
        if (work_value(profile, row->context, key))
            return true;
    return false;
}

work_groups work_outside_runs(const struct view *view)
{
    work_groups groups = {0};
    CLEANUP(map_deinit) struct map index = {0};
    vec_for_each (row, &view->rows)
        if (!is_in_run(view->profile, row))
            add_row(&groups, &index, view->profile, WORK_ENDPOINT, row);
    vec_for_each (row, &view->wait_rows)
        if (!is_in_run(view->profile, row))
            add_row(&groups, &index, view->profile, WORK_ENDPOINT, row);
    return groups;
}

void work_groups_deinit(work_groups *groups)
{
    vec_for_each (group, groups)
        vec_deinit(&group->rows);
    vec_deinit(groups);
}

bool work_is_present(const struct view *view, enum work_key key)
{
    vec_for_each (row, &view->rows)
        if (work_value(view->profile, row->context, key))
            return true;
    return false;
}
