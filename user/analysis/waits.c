#include "analysis/waits.h"

#include <string.h>

#include "analysis/work.h"
#include "base/compare.h"
#include "base/keyed.h"
#include "hash.h"

struct gatherer {
    struct own_lines *lines;
    wait_groups groups;
    struct map group_index; /* each leads to 1 + an index */
    struct map holder_index;
};

static const char *awaited(const struct profile *profile, const struct sample *wait,
                           const char *key)
{
    return profile_label_value(profile, profile->contexts.items[wait->context].awaited, key);
}

/* A thread that waits for the GVL is not waiting for its query. */
static struct wait_group *group_of(struct gatherer *gatherer, const struct sample *wait)
{
    const struct view *view = gatherer->lines->view;
    const struct profile *profile = view->profile;
    struct own_line own = own_line_of(gatherer->lines, wait->stack);
    struct wait_group group = {.line = own.line ?: own.leaf,
                               .state = wait->state,
                               .is_idle = view_is_idle(view, wait),
                               .peer = awaited(profile, wait, AWAITED_PEER),
                               .child = awaited(profile, wait, AWAITED_CHILD)};
    if (state_is_blocking(wait->state))
        group.query = work_value(profile, wait->context, WORK_QUERY);
    struct formatted room;
    const char *by_value =
        key_value(&view->selection->by, profile, wait->context, wait->state, &room);

    /* The texts are interned, so their addresses tell them apart. */
    const uintptr_t fields[] = {(uintptr_t)group.line, group.state,
                                group.is_idle,         (uintptr_t)group.query,
                                (uintptr_t)group.peer, (uintptr_t)group.child};
    uint64_t key = hash_bytes(0, fields, sizeof(fields));
    key = by_value ? hash_bytes(key, by_value, strlen(by_value)) : key;
    struct wait_group *found = vec_keyed(&gatherer->groups, &gatherer->group_index, key, group);
    if (by_value && !found->by_value)
        found->by_value = xstrdup(by_value);
    return found;
}

static void add_holder(struct gatherer *gatherer, struct wait_group *group,
                       const struct sample *wait)
{
    const struct profile *profile = gatherer->lines->view->profile;
    struct holder holder = {.thread = awaited(profile, wait, AWAITED_HOLDER),
                            .work = awaited(profile, wait, AWAITED_HOLDER_WORK)};
    if (!holder.thread && !holder.work)
        return;
    uint64_t key = hash_bytes((uint64_t)(group - gatherer->groups.items), &holder, sizeof(holder));
    vec_keyed(&group->holders, &gatherer->holder_index, key, holder)->total_ns += wait->weight;
}

static void add_wait(struct gatherer *gatherer, const struct sample *wait)
{
    struct wait_group *group = group_of(gatherer, wait);
    group->count += wait->count;
    group->total_ns += wait->weight;
    group->is_estimate |= wait->count > 1;
    vec_push(&group->lengths, (struct wait_length){wait->weight / wait->count, wait->count});
    add_holder(gatherer, group, wait);
}

static int compare_lengths(const void *first, const void *second)
{
    return compare_numbers(((const struct wait_length *)first)->ns,
                           ((const struct wait_length *)second)->ns);
}

static int compare_holders(const void *first, const void *second)
{
    const struct holder *a = first, *b = second;
    return compare_numbers(b->total_ns, a->total_ns) ?: strcmp(a->thread ?: "", b->thread ?: "");
}

static int compare_groups(const void *first, const void *second)
{
    const struct wait_group *a = first, *b = second;
    return compare_numbers(b->total_ns, a->total_ns)
               ?: compare_numbers((uintptr_t)a->line, (uintptr_t)b->line);
}

static void finish_group(struct wait_group *group)
{
    vec_sort(&group->holders, compare_holders);
    vec_sort(&group->lengths, compare_lengths);
    uint64_t below = 0;
    vec_for_each (length, &group->lengths) {
        if (below < group->count - group->count / 2)
            group->median_ns = length->ns;
        below += length->count;
        group->longest_ns = length->ns;
    }
}

wait_groups wait_groups_of(struct own_lines *lines)
{
    const struct view *view = lines->view;
    struct gatherer gatherer = {.lines = lines};
    vec_for_each (sample, &view->profile->samples) {
        struct sample wait = *sample;
        if (wait.metric && wait.metric == view->waits_metric && wait.count &&
            view_passes(view, &wait))
            add_wait(&gatherer, &wait);
    }
    map_deinit(&gatherer.group_index);
    map_deinit(&gatherer.holder_index);
    vec_for_each (group, &gatherer.groups)
        finish_group(group);
    vec_sort(&gatherer.groups, compare_groups);
    return gatherer.groups;
}

void wait_groups_deinit(wait_groups *groups)
{
    vec_for_each (group, groups) {
        free(group->by_value);
        vec_deinit(&group->holders);
        vec_deinit(&group->lengths);
    }
    vec_deinit(groups);
}

struct holder_share main_holder(const struct wait_group *group, bool by_work)
{
    struct holder_share most = {0};
    CLEANUP(map_deinit) struct map totals = {0};
    vec_for_each (holder, &group->holders) {
        const char *name = by_work ? holder->work : holder->thread;
        uint64_t total = map_get_number(&totals, (uintptr_t)name) + holder->total_ns;
        if (!name || !total)
            continue;
        map_put_number(&totals, (uintptr_t)name, total);
        if (total > most.total_ns)
            most = (struct holder_share){name, total};
    }
    return most;
}
