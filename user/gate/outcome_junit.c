/* An outcome as JUnit XML: a test case for the comparison, and one for each budget. */
#include <string.h>

#include "base/text.h"
#include "gate/outcome.h"

static void put_escaped(FILE *out, const char *text)
{
    AUTO_FREE char *printable = text_printable(text);
    for (const char *next = printable; *next; next++) {
        if (strchr("<>&\"", *next))
            fprintf(out, "&#%d;", *next);
        else
            putc(*next, out);
    }
}

/* It cuts `details` into lines. */
static void put_case(FILE *out, const char *name, enum verdict verdict, const char *message,
                     char *details)
{
    static const char *const elements[] = {[VERDICT_INCONCLUSIVE] = "skipped",
                                           [VERDICT_PASS] = "system-out",
                                           [VERDICT_REGRESSION] = "failure"};
    fputs("    <testcase classname=\"rbpf\" name=\"", out);
    put_escaped(out, name);
    fprintf(out, "\">\n      <%s", elements[verdict]);
    if (verdict != VERDICT_PASS) {
        fputs(" message=\"", out);
        put_escaped(out, message);
        putc('"', out);
    }
    putc('>', out);
    while (details) {
        put_escaped(out, strsep(&details, "\n"));
        fputs(details ? "\n" : "", out);
    }
    fprintf(out, "</%s>\n    </testcase>\n", elements[verdict]);
}

static void put_comparison(FILE *out, const struct outcome *outcome)
{
    AUTO_FREE char *details = NULL;
    size_t size;
    struct error unused;
    FILE *text = open_memstream(&details, &size);
    if (!text || !outcome_text(outcome, text, &unused) || fclose(text) != 0)
        out_of_memory();
    AUTO_FREE char *message = describe_comparison(outcome);
    put_case(out, "the head is no slower than the base", outcome->verdict, message, details);
}

bool outcome_junit(const struct outcome *outcome, FILE *out, struct error *err)
{
    (void)err;
    bool compared = outcome_has_base(outcome) || outcome_has_no_runs(outcome);
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
            "  <testsuite name=\"rbpf\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" "
            "skipped=\"%d\">\n",
            outcome->budgets.count + compared,
            budgets_exceeded(&outcome->budgets) + (outcome->verdict == VERDICT_REGRESSION),
            compared && outcome->verdict == VERDICT_INCONCLUSIVE);
    if (compared)
        put_comparison(out, outcome);
    vec_for_each (budget, &outcome->budgets) {
        AUTO_FREE char *name = describe_budget(budget);
        AUTO_FREE char *used =
            xasprintf("used %s", format_budget_amount(budget, budget->used).text);
        put_case(out, name, budget_is_exceeded(budget) ? VERDICT_REGRESSION : VERDICT_PASS, used,
                 used);
    }
    fputs("  </testsuite>\n</testsuites>\n", out);
    return true;
}
