#include "gate/budget_subject.h"

#include <string.h>

#include "analysis/work.h"
#include "base/text.h"
#include "gate/blame.h"
#include "gate/spelling.h"
#include "gate/stable_names.h"

typedef VEC(const char *) name_list;

/* What a budget on a method or a gem would call the site, or NULL. */
static const char *name_of_site(const struct site *site, enum budget_kind kind)
{
    if (kind == BUDGET_GEM)
        return site_is_ruby_method(site) ? site->owner : NULL;
    return enclosing_method(site->name);
}

/* Also as the name comes back when it is copied from a report into a budget file. */
static bool has_name(const struct budget *budget, const char *name)
{
    AUTO_FREE char *printable = text_printable(name);
    AUTO_FREE char *pasted = spelling_plain(printable);
    return text_equal(name, budget->name) || text_equal(pasted, budget->name);
}

/* Each returns whether any has the budget's name, and lists all the names of its kind. */
static bool find_sites(struct budget_subject *subject, const struct sites *sites, name_list *names)
{
    bool found = false;
    subject->sites = xcalloc(sites->all.count, sizeof(bool));
    for (size_t id = 0; id < sites->all.count; id++) {
        const char *name = name_of_site(&sites->all.items[id], subject->budget->kind);
        if (!name)
            continue;
        subject->sites[id] = has_name(subject->budget, name);
        found |= subject->sites[id];
        vec_push(names, name);
    }
    return found;
}

static bool find_values(struct budget_subject *subject, const struct profile *profile,
                        name_list *names)
{
    const struct budget *budget = subject->budget;
    enum work_key key = budget_work_key(budget);
    /* RSpec prints ./ before the path of an example. */
    bool has_dot = key == WORK_TEST && text_starts_with(budget->name, "./") && budget->name[2];
    struct condition where = {
        {KEY_WORK, work_key_name(key)}, budget->name + (has_dot ? 2 : 0), false};
    CLEANUP(map_deinit) struct map listed = {0};
    bool found = false;
    for (uint32_t context = 0; context < profile->contexts.count; context++) {
        const char *value = work_value(profile, context, key);
        if (!value || map_get_number(&listed, (uintptr_t)value))
            continue;
        map_put_number(&listed, (uintptr_t)value, true);
        vec_push(names, value);
        if (has_name(budget, value) ||
            conditions_hold(&where, 1, profile, context, STATE_RUNNING)) {
            map_put_number(&subject->values, (uintptr_t)value, true);
            found = true;
        }
    }
    return found;
}

/* A test may be given by the end of its path, so only as many parts as were typed are compared. */
static const char *compared_part(const struct budget *budget, const char *name)
{
    if (budget->kind != BUDGET_TEST)
        return name;
    size_t slashes = 0;
    for (const char *next = budget->name; *next; next++)
        slashes += *next == '/';
    const char *start = name + strlen(name);
    while (start > name && (start[-1] != '/' || slashes--))
        start--;
    return start;
}

static enum resemblance resemblance_to(const struct budget *budget, const char *name)
{
    if (budget->kind == BUDGET_GEM)
        return spelling_of_gem(budget->name, name);
    return budget->kind == BUDGET_METHOD ? spelling_of_method(budget->name, name)
                                         : spelling_of_work(budget->name, name);
}

/* For a name that is none of `names`. Fails if that is a slip that would always pass. */
static bool check_absent_name(struct budget *budget, const name_list *names, struct error *err)
{
    AUTO_FREE char *valid = text_valid(budget->name);
    if (!text_equal(valid, budget->name))
        return fail(err, "the name '%.200s' is not UTF-8. Save the file in that encoding", valid);
    const char *nearest = NULL;
    unsigned least = SPELLING_FAR;
    vec_for_each (name, names) {
        const char *part = compared_part(budget, *name);
        enum resemblance resemblance = resemblance_to(budget, part);
        if (resemblance == RESEMBLANCE_MISTYPED)
            return fail(err,
                        "the profile has no %s '%.200s', but it has '%.200s'. Write exactly that",
                        budget_kind_name(budget->kind), budget->name, *name);
        unsigned distance =
            resemblance == RESEMBLANCE_SIMILAR ? 0 : spelling_distance(budget->name, part);
        if (distance < least) {
            least = distance;
            nearest = *name;
        }
    }
    free(budget->similar_name);
    budget->similar_name = nearest ? xstrdup(nearest) : NULL;
    return true;
}

bool budget_subject_init(struct budget_subject *subject, struct budget *budget,
                         const struct view *view, struct error *err)
{
    *subject = (struct budget_subject){.budget = budget};
    if (budget->kind == BUDGET_TOTAL || budget->kind == BUDGET_STATE)
        return true;
    name_list names = {0};
    bool found = budget_is_of_work(budget) ? find_values(subject, view->profile, &names)
                                           : find_sites(subject, &view->sites, &names);
    bool ok = found || check_absent_name(budget, &names, err);
    vec_deinit(&names);
    return ok;
}

void budget_subject_deinit(struct budget_subject *subject)
{
    free(subject->sites);
    map_deinit(&subject->values);
}

static bool covers_stack(const struct budget_subject *subject, const struct sites *sites,
                         const id_list *stack)
{
    for (size_t depth = stack->count; depth--;) {
        uint32_t id = stack->items[depth];
        if (subject->sites[id])
            return true;
        if (subject->budget->kind == BUDGET_GEM && site_is_ruby_method(&sites->all.items[id]))
            return false;
    }
    return false;
}

bool budget_subject_covers(const struct budget_subject *subject, const struct view *view,
                           const struct row *row, id_list *stack)
{
    const struct budget *budget = subject->budget;
    if (budget_is_of_work(budget))
        return budget_subject_has_value(
            subject, work_value(view->profile, row->context, budget_work_key(budget)));
    if (subject->sites) {
        view_unfold(view, row->stack, stack);
        return covers_stack(subject, &view->sites, stack);
    }
    return budget->kind == BUDGET_TOTAL || text_equal(budget->name, state_name(row->state)) ||
           (state_is_gc(row->state) && text_equal(budget->name, "gc"));
}
