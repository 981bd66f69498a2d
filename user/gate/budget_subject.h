/* Which samples a budget is about, and what may be meant by a name that a profile lacks. */
#pragma once

#include "gate/budget.h"

struct budget_subject {
    const struct budget *budget;
    bool *sites;       /* by site: whether it has the name of the method or the gem */
    struct map values; /* the profile's own strings that name the endpoint, job or test */
};

/*
 * Sets the budget's `similar_name` if the profile lacks its name, and fails if that is only because
 * of how it was typed. Call budget_subject_deinit() after a failure too.
 */
bool budget_subject_init(struct budget_subject *subject, struct budget *budget,
                         const struct view *view, struct error *err);
void budget_subject_deinit(struct budget_subject *subject);

/* `value` is one of the profile's own strings, or NULL. */
static inline bool budget_subject_has_value(const struct budget_subject *subject, const char *value)
{
    return value && map_get_number(&subject->values, (uintptr_t)value);
}

/* The view may be of any metric of the same profile. `stack` is room to work in. */
bool budget_subject_covers(const struct budget_subject *subject, const struct view *view,
                           const struct row *row, id_list *stack);
