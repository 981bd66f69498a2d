#include "gate/budget_output.h"

#include "base/text.h"

/* Such as "12.5%" or "120 ms". */
static struct formatted format_budget_amount(const struct budget *budget, double amount)
{
    if (!budget->is_share)
        return format_duration((uint64_t)amount);
    struct formatted text;
    /* %g would turn to an exponent, which a budget file does not take. */
    snprintf(text.text, sizeof(text.text), amount < 0.0001 ? "%.9f%%" : "%.3g%%", amount);
    return text;
}

char *describe_budget(const struct budget *budget)
{
    return xasprintf("%s %s%s< %s", budget_kind_name(budget->kind), budget->name,
                     *budget->name ? " " : "", format_budget_amount(budget, budget->limit).text);
}

char *describe_usage(const struct budget *budget)
{
    if (budget->used > 0)
        return xasprintf("used %s", format_budget_amount(budget, budget->used).text);
    if (budget->similar_name)
        return xasprintf("not seen in any sample, but %s is in the profile", budget->similar_name);
    return xstrdup("not seen in any sample");
}

/* The verdict of the budgets, which says so if one matched no sample. */
static char *describe_budgets(const budget_list *budgets, const struct series *head)
{
    size_t exceeded = budgets_count(budgets, VERDICT_REGRESSION), unseen = 0;
    size_t doubtful = budgets_count(budgets, VERDICT_INCONCLUSIVE);
    vec_for_each (budget, budgets)
        unseen += budget->used == 0;
    AUTO_FREE char *remark =
        unseen ? xasprintf(" %zu of %zu matched no sample.", unseen, budgets->count) : xstrdup("");
    if (exceeded)
        return xasprintf("Over budget: %zu of %zu exceeded.%s", exceeded, budgets->count, remark);
    if (doubtful)
        return xasprintf("Inconclusive: %zu of %zu budgets may be exceeded, as the profile is "
                         "incomplete: %s.%s",
                         doubtful, budgets->count, series_describe_gap(head), remark);
    return xasprintf("Within budget.%s", remark);
}

void budgets_put_table(struct sheet *sheet, const budget_list *budgets, const struct series *head)
{
    static const char *const results[] = {[VERDICT_INCONCLUSIVE] = "unsure",
                                          [VERDICT_PASS] = "kept",
                                          [VERDICT_REGRESSION] = "EXCEEDED"};
    AUTO_FREE char *verdict = describe_budgets(budgets, head);
    sheet_say(sheet, true, verdict);
    sheet_table(sheet, "lrq", "|Used|Budget");
    vec_for_each (budget, budgets) {
        AUTO_FREE char *text = describe_budget(budget);
        sheet_cell(sheet, "%s", results[budget->verdict]);
        sheet_cell(sheet, "%s",
                   budget->used > 0 ? format_budget_amount(budget, budget->used).text : "not seen");
        sheet_cell(sheet, "%s", text);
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

static void put_budget(struct json *json, const struct budget *budget)
{
    void (*put_amount)(struct json *, const char *, double) =
        budget->is_share ? json_real : json_rounded;
    json_break(json);
    json_open(json, NULL, '{');
    json_text(json, "kind", budget_kind_name(budget->kind));
    json_text(json, "name", *budget->name ? budget->name : NULL);
    json_text(json, "unit", budget->is_share ? "percent" : "ns");
    put_amount(json, "limit", budget->limit);
    put_amount(json, "used", budget->used);
    json_truth(json, "exceeded", budget->verdict == VERDICT_REGRESSION);
    json_text(json, "verdict", verdict_name(budget->verdict));
    json_truth(json, "seen", budget->used > 0);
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
        if (budget->used == 0)
            message("the budget on line %u matched no sample: %s", budget->line, text);
    }
}
