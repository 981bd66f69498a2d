/* Holds the runs of a series to budgets. */
#include <string.h>

#include "base/text.h"
#include "gate/blame.h"
#include "gate/budget.h"
#include "gate/spelling.h"
#include "gate/stable_names.h"

/* What a budget of that kind would call the site, or NULL. */
static const char *subject_of(const struct site *site, enum budget_kind kind)
{
    if (kind == BUDGET_GEM)
        return site_is_ruby_method(site) ? site->owner : NULL;
    return kind == BUDGET_METHOD ? enclosing_method(site->name) : NULL;
}

/* A name as it comes back when it is copied from a report into a budget file. */
static char *as_pasted(const char *name)
{
    AUTO_FREE char *printable = text_printable(name);
    return spelling_plain(printable);
}

/* Fills `named`, which is by site. Returns whether any has the budget's name. */
static bool find_sites(const struct budget *budget, const struct sites *sites, bool *named)
{
    bool found = false;
    for (size_t id = 0; id < sites->all.count; id++) {
        const char *subject = subject_of(&sites->all.items[id], budget->kind);
        AUTO_FREE char *pasted = subject ? as_pasted(subject) : NULL;
        named[id] = text_equal(subject, budget->name) || text_equal(pasted, budget->name);
        found |= named[id];
    }
    return found;
}

/* For a name that no site has. Fails if that is a slip of the keyboard, which would always pass. */
static bool check_absent_name(struct budget *budget, const struct sites *sites, struct error *err)
{
    AUTO_FREE char *valid = text_valid(budget->name);
    if (!text_equal(valid, budget->name))
        return fail(err, "the name '%.200s' is not UTF-8. Save the file in that encoding", valid);
    vec_for_each (site, &sites->all) {
        const char *subject = subject_of(site, budget->kind);
        if (!subject)
            continue;
        enum resemblance resemblance = budget->kind == BUDGET_GEM
                                           ? spelling_of_gem(budget->name, subject)
                                           : spelling_of_method(budget->name, subject);
        if (resemblance == RESEMBLANCE_MISTYPED)
            return fail(err,
                        "the profile has no %s '%.200s', but it has '%.200s'. Write exactly that",
                        budget_kind_name(budget->kind), budget->name, subject);
        if (resemblance == RESEMBLANCE_SIMILAR && !budget->similar_name)
            budget->similar_name = xstrdup(subject);
    }
    return true;
}

static bool covers_state(const struct budget *budget, enum thread_state state)
{
    return budget->kind == BUDGET_TOTAL || text_equal(budget->name, state_name(state)) ||
           (state_is_gc(state) && text_equal(budget->name, "gc"));
}

static bool covers_stack(const struct budget *budget, const struct sites *sites, const bool *named,
                         const id_list *stack)
{
    for (size_t depth = stack->count; depth--;) {
        uint32_t id = stack->items[depth];
        if (named[id])
            return true;
        if (budget->kind == BUDGET_GEM && site_is_ruby_method(&sites->all.items[id]))
            return false;
    }
    return false;
}

/* Adds to `sum` the value of the rows that the budget is about. */
static bool add_up(struct budget *budget, const struct view *view, uint64_t *sum, struct error *err)
{
    if (budget->kind == BUDGET_TOTAL || budget->kind == BUDGET_STATE) {
        vec_for_each (row, &view->rows)
            *sum += covers_state(budget, row->state) ? row->amount.value : 0;
        return true;
    }
    AUTO_FREE bool *named = xcalloc(view->sites.all.count, sizeof(*named));
    if (!find_sites(budget, &view->sites, named))
        return check_absent_name(budget, &view->sites, err);
    CLEANUP(id_list_deinit) id_list stack = {0};
    vec_for_each (row, &view->rows) {
        view_unfold(view, row->stack, &stack);
        *sum += covers_stack(budget, &view->sites, named, &stack) ? row->amount.value : 0;
    }
    return true;
}

/* In the budget's unit, if it had `sum` and all of `extra`, which is not part of the view. */
static double usage(const struct budget *budget, const struct series *series,
                    const struct view *view, uint64_t sum, double extra)
{
    return budget->is_share ? 100 * ((double)sum + extra) / ((double)view->total.value + extra)
                            : ((double)sum + extra) / (double)series->runs.count;
}

/* Lost samples matter only if they could exceed the limit. Nothing bounds the other gaps. */
static enum verdict decide(const struct budget *budget, const struct series *series,
                           const struct view *view, uint64_t sum)
{
    if (budget->used >= budget->limit || (budget->must_be_seen && !sum))
        return VERDICT_REGRESSION;
    unsigned gaps = series_gaps(series);
    if (gaps & GAP_DAMAGED) /* a whole phase of the run may be missing, so shares are off too */
        return VERDICT_INCONCLUSIVE;
    double lost = (double)series->profile.counters.lost * (double)view->unfiltered.value /
                  (double)(view->unfiltered.count ?: 1);
    if (gaps & GAP_LOST && usage(budget, series, view, sum, lost) >= budget->limit)
        return VERDICT_INCONCLUSIVE;
    return gaps & ~GAP_LOST && !budget->is_share ? VERDICT_INCONCLUSIVE : VERDICT_PASS;
}

static bool measure(struct budget *budget, const struct series *series, const struct view *view,
                    struct error *err)
{
    uint64_t sum = 0;
    if (!budget->is_share && view->profile->unweighted)
        return fail(err, "it is a time, but the profile has only counts");
    if (!add_up(budget, view, &sum, err))
        return false;
    budget->used = usage(budget, series, view, sum, 0);
    budget->verdict = decide(budget, series, view, sum);
    return true;
}

bool budgets_measure(budget_list *budgets, const struct series *series,
                     const struct selection *selection, struct error *err)
{
    CLEANUP(view_deinit) struct view view;
    if (!view_init(&view, &series->profile, selection, err))
        return false;
    if (!view.total.value)
        return fail(err, "there are no samples to hold to the budgets");
    vec_for_each (budget, budgets)
        if (!measure(budget, series, &view, err))
            return fail_within(err, "the budget on line %u", budget->line);
    return true;
}
