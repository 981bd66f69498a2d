/* --mine: each sample charged to its innermost line of application code. */
#pragma once

#include "analysis/own_lines.h"
#include "analysis/work.h"

/* The part of a line's time that went to one query, or else to one method that it called. */
struct charge {
    const struct site *line; /* NULL for stacks with no application code */
    const char *callee;      /* NULL for the line itself. With no line: the gem that was running */
    const char *query;
    struct amount amount;
    uint64_t waits; /* but for those for the GVL: see state_is_blocking() */
    uint64_t shares[SHARE_COUNT];
};

typedef VEC(struct charge) charge_list;

struct charged_line {
    struct charge sum; /* it has no callee and no query */
    charge_list parts; /* largest first */
};

typedef VEC(struct charged_line) charged_lines;

/* Each puts the largest first. The first is over all of the view's rows. */
charged_lines charge_view(struct own_lines *lines);
charged_lines charge_rows(struct own_lines *lines, const row_list *rows);
void charged_lines_deinit(charged_lines *charged);

/* The parts of all lines together, largest first. */
charge_list charged_parts(const charged_lines *charged);

/* The few of those that reports show under an endpoint, a job or a test. */
charge_list main_charges(struct own_lines *lines, const struct work_group *group);

/* The `callee` of a stack's charge. */
const char *charged_callee(struct own_line own);

static inline void charge_list_deinit(charge_list *charges)
{
    vec_deinit(charges);
}
