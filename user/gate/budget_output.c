#include "gate/budget_output.h"

#include <math.h>

#include "base/text.h"

/* In full, since 1.2 M would hide the difference between a limit and what exceeds it. */
static struct formatted format_mean_count(double count)
{
    if (count >= 1000)
        return format_count((uint64_t)fmin(count + 0.5, 0x1p63));
    struct formatted text;
    snprintf(text.text, sizeof(text.text), "%g", round(100 * count) / 100);
    return text;
}

/* Such as "12.5%", "120 ms" or "2,000". */
static struct formatted format_budget_amount(const struct budget *budget, double amount)
{
    if (!budget->is_share)
        return budget->measure == BUDGET_OF_TIME ? format_duration((uint64_t)amount)
                                                 : format_mean_count(amount);
    if (amount == 0)
        return (struct formatted){"0%"};
    struct formatted text;
    /* %g would turn to an exponent, which a budget file does not take. */
    snprintf(text.text, sizeof(text.text), amount < 0.0001 ? "%.9f%%" : "%.3g%%", amount);
    return text;
}

char *describe_budget(const struct budget *budget)
{
    bool is_count = budget->measure != BUDGET_OF_TIME;
    struct formatted limit = format_budget_amount(budget, budget->limit);
    const char *measure = is_count ? budget_measure_name(budget->measure) : "";
    if (budget->kind == BUDGET_TOTAL)
        return xasprintf("%s < %s", is_count ? measure : budget_kind_name(budget->kind),
                         limit.text);
    return xasprintf("%s%s%s %s < %s", measure, is_count ? " " : "", budget_kind_name(budget->kind),
                     budget->name, limit.text);
}

static bool is_exceeded(const struct budget *budget)
{
    return budget->verdict == VERDICT_REGRESSION && budget->is_seen;
}

/* Whether it is over its limit only if no runs were missed. */
static bool is_too_brief(const struct budget *budget)
{
    return budget->verdict == VERDICT_INCONCLUSIVE && budget->used >= budget->limit;
}

/* Such as "mean CPU time of 20 requests". Empty unless it is a mean of requests, jobs or tests. */
static char *describe_mean(const struct budget *budget)
{
    if (!budget->runs.count)
        return xstrdup("");
    return xasprintf("mean %sof %s%s %s%s",
                     budget->measure != BUDGET_OF_TIME ? ""
                     : budget->is_duration             ? "duration "
                                                       : "CPU time ",
                     budget->runs.misses_runs ? "at least " : "",
                     format_count(budget->runs.count).text,
                     budget->kind == BUDGET_ENDPOINT ? "request" : budget_kind_name(budget->kind),
                     budget->runs.count == 1 ? "" : "s");
}

static char *describe_amount(const struct budget *budget)
{
    bool is_bound = budget->runs.misses_runs && budget->used > 0;
    return xasprintf("%s%s", is_bound ? "at most " : "",
                     format_budget_amount(budget, budget->used).text);
}

char *describe_usage(const struct budget *budget)
{
    AUTO_FREE char *amount = describe_amount(budget);
    AUTO_FREE char *mean = describe_mean(budget);
    if (budget->is_seen)
        return xasprintf("used %s%s%s", amount, *mean ? ", the " : "", mean);
    if (budget->similar_name)
        return xasprintf("not seen in any sample, but %s is in the profile", budget->similar_name);
    return xstrdup("not seen in any sample");
}

/* The verdict of the budgets, which says so if one matched no sample. */
static char *describe_budgets(const budget_list *budgets, const struct series *head)
{
    size_t exceeded = 0, unseen = 0, brief = 0;
    size_t doubtful = budgets_count(budgets, VERDICT_INCONCLUSIVE);
    vec_for_each (budget, budgets) {
        exceeded += is_exceeded(budget);
        unseen += !budget->is_seen;
        brief += is_too_brief(budget);
    }
    AUTO_FREE char *remark =
        unseen ? xasprintf(" %zu of %zu matched no sample.", unseen, budgets->count) : xstrdup("");
    if (exceeded)
        return xasprintf("Over budget: %zu of %zu exceeded.%s", exceeded, budgets->count, remark);
    if (budgets_count(budgets, VERDICT_REGRESSION))
        return xasprintf(
            "Not seen: %zu of %zu budgets matched no sample, which fails with --require-seen.",
            unseen, budgets->count);
    const char *gap = series_gaps(head) ? series_describe_gap(head)
                                        : "some of its waits were lost. Record that again";
    if (doubtful > brief)
        return xasprintf("Inconclusive: %zu of %zu budgets may be exceeded, as the profile is "
                         "incomplete: %s.%s",
                         doubtful, budgets->count, gap, remark);
    if (brief)
        return xasprintf("Inconclusive: %zu of %zu budgets may be exceeded, as runs shorter than a "
                         "tick can be missed. Raise --rate.%s",
                         brief, budgets->count, remark);
    return xasprintf("Within budget.%s", remark);
}

static const char *result_of(const struct budget *budget)
{
    if (budget->verdict == VERDICT_REGRESSION)
        return budget->is_seen ? "EXCEEDED" : "MISSING";
    return budget->verdict == VERDICT_PASS ? "kept" : "unsure";
}

void budgets_put_table(struct sheet *sheet, const budget_list *budgets, const struct series *head)
{
    AUTO_FREE char *verdict = describe_budgets(budgets, head);
    sheet_say(sheet, true, verdict);
    bool has_means = false;
    vec_for_each (budget, budgets)
        has_means |= budget->runs.count > 0;
    sheet_table(sheet, has_means ? "lrql" : "lrq",
                has_means ? "|Used|Budget|Measured" : "|Used|Budget");
    vec_for_each (budget, budgets) {
        AUTO_FREE char *amount = describe_amount(budget);
        AUTO_FREE char *text = describe_budget(budget);
        AUTO_FREE char *mean = describe_mean(budget);
        sheet_cell(sheet, "%s", result_of(budget));
        sheet_cell(sheet, "%s", budget->is_seen ? amount : "not seen");
        sheet_cell(sheet, "%s", text);
        if (has_means)
            sheet_cell(sheet, "%s", mean);
    }
    sheet_end_table(sheet);
}

void budgets_put_notes(struct sheet *sheet, const budget_list *budgets, const struct series *head)
{
    const struct counters *counters = &head->profile.counters;
    bool needs_frames = false;
    vec_for_each (budget, budgets) {
        needs_frames |= budget->kind == BUDGET_METHOD || budget->kind == BUDGET_GEM;
        if (!budget->similar_name)
            continue;
        AUTO_FREE char *usage = describe_usage(budget);
        sheet_cell(sheet, "line %u", budget->line);
        sheet_cell(sheet, "%s is %s", budget->name, usage);
    }
    if (needs_frames && (counters->truncated || counters->unresolved)) {
        sheet_cell(sheet, "the budgets");
        sheet_cell(sheet, "a method may be missing from %s truncated and %s unresolved samples",
                   format_count(counters->truncated).text, format_count(counters->unresolved).text);
    }
}

/* A mean of few items needs its fraction, and one of many needs more than six digits. */
static void put_amount(struct json *json, const char *key, const struct budget *budget,
                       double amount)
{
    if (budget->is_share || (budget->measure != BUDGET_OF_TIME && amount < 1e5))
        json_decimal(json, key, amount);
    else
        json_rounded(json, key, amount);
}

static void put_budget(struct json *json, const struct budget *budget)
{
    json_break(json);
    json_open(json, NULL, '{');
    json_text(json, "kind", budget_kind_name(budget->kind));
    json_text(json, "name", *budget->name ? budget->name : NULL);
    json_text(json, "measure", budget_measure_name(budget->measure));
    json_text(json, "unit",
              budget->is_share                    ? "percent"
              : budget->measure == BUDGET_OF_TIME ? "ns"
                                                  : "count");
    put_amount(json, "limit", budget, budget->limit);
    put_amount(json, "used", budget, budget->used);
    json_known(json, "runs", (int64_t)budget->runs.count);
    json_truth(json, "misses_runs", budget->runs.misses_runs);
    json_truth(json, "exceeded", is_exceeded(budget));
    json_text(json, "verdict", verdict_name(budget->verdict));
    json_truth(json, "seen", budget->is_seen);
    json_text(json, "similar_name", budget->similar_name);
    json_close(json, '}');
}

void budgets_put_json(struct json *json, const char *key, const budget_list *budgets)
{
    json_open(json, key, '[');
    vec_for_each (budget, budgets)
        put_budget(json, budget);
    json_close(json, ']');
}

void budgets_warn_of_unseen(const budget_list *budgets)
{
    vec_for_each (budget, budgets) {
        AUTO_FREE char *text = describe_budget(budget);
        if (!budget->is_seen)
            message("the budget on line %u matched no sample: %s", budget->line, text);
    }
}
