/* Limits on the share or the time of a method, a gem, a state or the whole. See docs/ci.md. */
#pragma once

#include "analysis/view.h"

#define BUDGET_MAX_FILE_SIZE (1 << 20)

enum budget_kind {
    BUDGET_TOTAL,
    BUDGET_METHOD, /* with all that it calls */
    BUDGET_GEM,    /* its Ruby code, and the C that this calls */
    BUDGET_STATE,
    BUDGET_KIND_COUNT,
};

struct budget {
    enum budget_kind kind;
    char *name; /* empty for the total */
    bool is_share;
    double limit; /* in percent, or in nanoseconds a run */
    double used;
    unsigned line;
};

typedef VEC(struct budget) budget_list;

const char *budget_kind_name(enum budget_kind kind);

/* Each appends, and fails if there is no budget. `path` begins the messages. */
bool budgets_read(budget_list *budgets, const char *path, struct error *err);
bool budgets_parse(budget_list *budgets, const char *text, const char *path, struct error *err);
void budgets_deinit(budget_list *budgets);

/* Sets what each has used in the mean of the view's `runs`. */
bool budgets_measure(budget_list *budgets, const struct view *view, size_t runs, struct error *err);

static inline bool budget_is_exceeded(const struct budget *budget)
{
    return budget->used >= budget->limit;
}

size_t budgets_exceeded(const budget_list *budgets);
