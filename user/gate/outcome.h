/* What `diff` and `check` found, and the words for it. */
#pragma once

#include <stdio.h>

#include "gate/budget.h"
#include "gate/comparison.h"

#define OUTCOME_DEFAULT_LIMIT 20
#define CONFIDENCE 0.95

struct outcome {
    const char *subjects[SIDE_COUNT]; /* each side's command or path */
    const struct series *series;      /* by side */
    struct comparison comparison;     /* empty without a base */
    enum verdict verdict;             /* of the comparison */
    enum verdict withheld;            /* what that would be if the runs were complete */
    double threshold;                 /* a fraction */
    bool is_gate;                     /* of `check`, whose exit status tells the verdict */
    budget_list budgets;              /* of the head */
    size_t limit;                     /* rows of the table of methods */
};

static inline bool outcome_has_base(const struct outcome *outcome)
{
    return outcome->comparison.series;
}

/* Whether the time was up before anything had been measured. */
static inline bool outcome_has_no_runs(const struct outcome *outcome)
{
    return !outcome->series[HEAD].runs.count;
}

/* Sets the comparison's verdict, unless the side that it favours lacks some of its time. */
void outcome_conclude(struct outcome *outcome, enum verdict verdict);

/* The worst of the comparison's and the budgets'. */
enum verdict outcome_verdict(const struct outcome *outcome);

/* One for each format. They leave errors of the stream to their caller. */
bool outcome_text(const struct outcome *outcome, FILE *out, struct error *err);
bool outcome_markdown(const struct outcome *outcome, FILE *out, struct error *err);
bool outcome_json(const struct outcome *outcome, FILE *out, struct error *err);
bool outcome_junit(const struct outcome *outcome, FILE *out, struct error *err);
bool outcome_html(const struct outcome *outcome, FILE *out, struct error *err);
bool outcome_svg(const struct outcome *outcome, FILE *out, struct error *err);

/* To free(): the verdict of the comparison, as a sentence. */
char *describe_comparison(const struct outcome *outcome);

/* In the unit of the comparison's metric; with `sign`, also a plus. */
struct formatted format_amount(const struct outcome *outcome, double amount, bool sign);

/* A fraction as "+12.5%". */
struct formatted format_growth(double fraction);
