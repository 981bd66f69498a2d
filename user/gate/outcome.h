/* What `diff` and `check` found. */
#pragma once

#include <stdio.h>

#include "export/report.h"
#include "export/sheet.h"
#include "gate/budget.h"
#include "gate/rises.h"

#define OUTCOME_DEFAULT_LIMIT 20

/* A change in a part of the total is worth telling if it comes to this part of the threshold. */
#define MIN_PART_OF_THRESHOLD 0.2

/* Each is a fraction of the base's amount. */
struct thresholds {
    double own; /* of the comparison's metric */
    double of[MEASURE_COUNT];
    bool has[MEASURE_COUNT];
};

struct outcome {
    const char *subjects[SIDE_COUNT]; /* each side's command or path */
    const struct series *series;      /* by side */
    struct comparison comparison;     /* empty without a base */
    struct thresholds thresholds;     /* without one for the measure that is the metric */
    enum verdict own_verdict;
    enum verdict verdicts[MEASURE_COUNT]; /* of those with a threshold */
    enum verdict verdict;                 /* of the comparison */
    enum verdict withheld;                /* what that would be if the runs were complete */
    rise_list rises[MEASURE_COUNT];
    budget_list budgets;          /* of the head */
    size_t limit;                 /* rows of the table of methods */
    struct source_request source; /* for the page */

    /* Of `check`, whose exit status tells the verdict. */
    bool is_gate;
    bool together;
    bool had_no_time_for_line; /* of a rise in objects */
    uint64_t spent_ns;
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

void outcome_deinit(struct outcome *outcome);

/* The worst of `own_verdict` and `verdicts`. */
enum verdict outcome_verdict_so_far(const struct outcome *outcome);

/* Makes that the comparison's verdict, unless the side that it favours lacks some of its time. */
void outcome_conclude(struct outcome *outcome);

/* Time that is missing from the head could make a pass, and from the base a regression. */
static inline enum side favoured_side(enum verdict verdict)
{
    return verdict == VERDICT_PASS ? HEAD : BASE;
}

/* The worst of the comparison's and the budgets'. */
enum verdict outcome_verdict(const struct outcome *outcome);

/* Whether a measure rose by enough to say where. */
bool outcome_has_rise(const struct outcome *outcome, enum measure_id id);

/* Whether the head is surely blocked for longer, by enough to matter, and nothing judged that. */
bool outcome_waits_longer(const struct outcome *outcome);

/* Whether CPU time is undecided, and differs from run to run mostly by the time in GC. */
bool outcome_has_gc_noise(const struct outcome *outcome);

/* All that the text says. */
void outcome_put(struct sheet *sheet, const struct outcome *outcome);

/* One for each format. They leave errors of the stream to their caller. */
bool outcome_text(const struct outcome *outcome, FILE *out, struct error *err);
bool outcome_markdown(const struct outcome *outcome, FILE *out, struct error *err);
bool outcome_json(const struct outcome *outcome, FILE *out, struct error *err);
bool outcome_junit(const struct outcome *outcome, FILE *out, struct error *err);
bool outcome_html(const struct outcome *outcome, FILE *out, struct error *err);
bool outcome_svg(const struct outcome *outcome, FILE *out, struct error *err);
