/* Limits on the share or the time of a method, a gem, a state or the whole. See docs/ci.md. */
#pragma once

#include "analysis/view.h"
#include "gate/verdict.h"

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
    unsigned line;
    bool must_be_seen;

    double used;
    enum verdict verdict; /* inconclusive if what the runs lack could exceed it */
    char *similar_name;   /* one that the profile has, if it has not this one; or NULL */
};

typedef VEC(struct budget) budget_list;

const char *budget_kind_name(enum budget_kind kind);

/* Each appends, and fails if there is no budget. `path` begins the messages. */
bool budgets_read(budget_list *budgets, const char *path, struct error *err);
bool budgets_parse(budget_list *budgets, const char *text, const char *path, struct error *err);
void budgets_deinit(budget_list *budgets);

/* Makes each fail if its subject is in no sample. Call it before budgets_measure(). */
void budgets_require_seen(budget_list *budgets);

/*
 * Sets what each has used in the mean of the runs, and its verdict. It fails if a name is in no
 * sample only because of how it was typed.
 */
bool budgets_measure(budget_list *budgets, const struct series *series,
                     const struct selection *selection, struct error *err);

size_t budgets_count(const budget_list *budgets, enum verdict verdict);
