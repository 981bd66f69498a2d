/* An outcome as JUnit XML: a test case for the comparison, and one for each budget. */
#include <string.h>

#include "base/text.h"
#include "gate/budget_output.h"
#include "gate/sentences.h"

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

static void put_lines(FILE *out, const char *text)
{
    AUTO_FREE char *copy = xstrdup(text);
    for (char *rest = copy; rest;) {
        put_escaped(out, strsep(&rest, "\n"));
        fputs(rest ? "\n" : "", out);
    }
}

static void put_case(FILE *out, const char *name, enum verdict verdict, const char *message,
                     const char *details)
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
    put_lines(out, details);
    fprintf(out, "</%s>\n    </testcase>\n", elements[verdict]);
}

/* The caller frees `text`, after a failure too. */
static bool render_text(const struct outcome *outcome, char **text, struct error *err)
{
    size_t size;
    FILE *stream = open_memstream(text, &size);
    if (!stream)
        out_of_memory();
    bool written = outcome_text(outcome, stream, err);
    if (ferror(stream) || fclose(stream) != 0)
        out_of_memory();
    return written;
}

static size_t count_cases(const struct outcome *outcome, bool compared, enum verdict verdict)
{
    return budgets_count(&outcome->budgets, verdict) + (compared && outcome->verdict == verdict);
}

bool outcome_junit(const struct outcome *outcome, FILE *out, struct error *err)
{
    AUTO_FREE char *text = NULL;
    if (!render_text(outcome, &text, err))
        return false;
    bool compared = outcome_has_base(outcome) || outcome_has_no_runs(outcome);
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
            "  <testsuite name=\"rbpf\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" "
            "skipped=\"%zu\">\n",
            outcome->budgets.count + compared, count_cases(outcome, compared, VERDICT_REGRESSION),
            count_cases(outcome, compared, VERDICT_INCONCLUSIVE));
    if (compared) {
        AUTO_FREE char *message = describe_comparison(outcome);
        put_case(out, "the head is no slower than the base", outcome->verdict, message, text);
    }
    vec_for_each (budget, &outcome->budgets) {
        AUTO_FREE char *name = describe_budget(budget);
        AUTO_FREE char *usage = describe_usage(budget);
        put_case(out, name, budget->verdict, usage, usage);
    }
    /* With no comparison to carry them, the notes on the runs would be in no case. */
    if (!compared) {
        fputs("    <system-out>", out);
        put_lines(out, text);
        fputs("</system-out>\n", out);
    }
    fputs("  </testsuite>\n</testsuites>\n", out);
    return true;
}
