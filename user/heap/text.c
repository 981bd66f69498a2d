#include "heap/text.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"

#define LARGEST_HOLDERS 10

/* An object is old once it has survived this many. */
#define GC_RUNS_TO_AGE 3

/* The share of a holder's bytes, in percent, below which its largest chain is said to be one of
 * several. */
#define MOST 95

#define COLUMNS "%13s %15s %12s  "

static bool is_within(size_t index, uint64_t limit)
{
    return !limit || index < limit;
}

static struct formatted format_change(uint64_t change)
{
    bool is_loss = (int64_t)change < 0;
    struct formatted text;
    snprintf(text.text, sizeof(text.text), "%s%.30s",
             is_loss  ? "-"
             : change ? "+"
                      : "",
             format_count(is_loss ? -change : change).text);
    return text;
}

static void print_heading(FILE *out, const char *title)
{
    fprintf(out, "\n" COLUMNS "%s\n", "OLD OBJECTS", "BYTES", "YOUNG", title);
}

/* Begins a row, with a name from the program. */
static void print_row(FILE *out, struct formatted (*format)(uint64_t), struct amount amount,
                      bool is_indented, const char *name)
{
    fprintf(out, COLUMNS "%s", format(amount.objects).text, format(amount.bytes).text,
            format(amount.young_objects).text, is_indented ? "  " : "");
    text_print(out, name);
}

static void print_holder(FILE *out, const struct holder *holder)
{
    const struct chain *chain = holder->chains.count ? holder->chains.items : NULL;
    print_row(out, format_count, holder->amount, true, chain ? chain->text : "(unknown)");
    /* Without a holder, only old objects are sure to have a chain. */
    uint64_t whole = holder->path ? all_bytes(holder->amount) : holder->amount.bytes;
    uint64_t part = !chain ? whole : holder->path ? all_bytes(chain->amount) : chain->amount.bytes;
    if (100 * part < MOST * whole)
        fprintf(out, "  [%.0f%% this way]", 100 * (double)part / (double)whole);
    fputc('\n', out);
}

static void print_holders(FILE *out, const struct census_class *class, uint64_t limit)
{
    uint64_t others = class->other_holders;
    struct amount rest = class->other_held;
    for (size_t i = 0; i < class->holders.count; i++) {
        if (is_within(i, limit)) {
            print_holder(out, &class->holders.items[i]);
        } else {
            others++;
            amount_add(&rest, class->holders.items[i].amount);
        }
    }
    if (others) {
        print_row(out, format_count, rest, true, format_count(others).text);
        fprintf(out, " other holder%s\n", others == 1 ? "" : "s");
    }
    if (all_objects(class->unknown.amount))
        print_holder(out, &class->unknown);
}

/* A class that is large only in its young objects is shown too: they may be a leak that is new. */
static void print_classes(FILE *out, const struct census *census, struct census_limits limits)
{
    uint64_t least = 0, young_rows = 0, others = 0;
    struct amount rest = {0};
    print_heading(out, census->has_holders ? "CLASS, AND WHAT HOLDS IT" : "CLASS");
    for (size_t i = 0; i < census->classes.count; i++) {
        const struct census_class *class = &census->classes.items[i];
        if (is_within(i, limits.classes)) {
            least = all_bytes(class->amount);
        } else if (class->amount.young_bytes <= least || young_rows++ >= limits.classes) {
            others++;
            amount_add(&rest, class->amount);
            continue;
        }
        if (i && census->has_holders)
            fputc('\n', out);
        print_row(out, format_count, class->amount, false, class->name);
        fputc('\n', out);
        print_holders(out, class, limits.holders);
    }
    if (others) {
        fputs(census->has_holders ? "\n" : "", out);
        print_row(out, format_count, rest, false, format_count(others).text);
        fprintf(out, " other class%s (-n 0 shows all)\n", others == 1 ? "" : "es");
    }
}

static void print_largest(FILE *out, const struct census *census)
{
    print_heading(out, "LARGEST HOLDERS");
    for (size_t i = 0; i < census->holders.count && i < LARGEST_HOLDERS; i++) {
        const struct holder *holder = &census->holders.items[i];
        print_row(out, format_count, holder->amount, false, holder->path);
        fputc('\n', out);
    }
    print_row(out, format_count, census->unknown, false,
              "(unknown): garbage, or held by the VM or a C extension");
    fputc('\n', out);
}

static void print_summary(FILE *out, const struct census *census)
{
    fprintf(out, "Process %" PRIu64 ", Ruby ", census->pid);
    text_print(out, census->ruby);
    fprintf(out, ", after %s GCs (%s major)\n", format_count(census->gc_runs).text,
            format_count(census->major_gc_runs).text);
    fprintf(out, "%s old objects in %s bytes; %s young ones, garbage included, in %s bytes\n",
            format_count(census->total.objects).text, format_count(census->total.bytes).text,
            format_count(census->total.young_objects).text,
            format_count(census->total.young_bytes).text);
}

void census_write_text(const struct census *census, struct census_limits limits, FILE *out)
{
    print_summary(out, census);
    print_classes(out, census, limits);
    if (census->has_holders)
        print_largest(out, census);
}

static void print_class_growth(FILE *out, const struct class_growth *class, uint64_t limit)
{
    print_row(out, format_change, class->change, false, class->name);
    fputc('\n', out);
    for (size_t i = 0; i < class->holders.count && is_within(i, limit); i++) {
        const struct holder_growth *holder = &class->holders.items[i];
        print_row(out, format_change, holder->change, true, holder->chain ?: holder->path ?: "(unknown)");
        fputs(holder->is_at_most ? "  [at most]\n" : "\n", out);
    }
    if (limit && class->holders.count > limit)
        fprintf(out, COLUMNS "  %zu more grew\n", "", "", "", class->holders.count - limit);
}

void growth_write_text(const struct growth *growth, const struct census *now,
                       struct census_limits limits, FILE *out)
{
    const struct census *earlier = growth->earlier;
    print_summary(out, now);
    fputs("Since the earlier census", out);
    if (earlier->unix_ns && earlier->unix_ns <= now->unix_ns)
        fprintf(out, ", %s ago", format_duration(now->unix_ns - earlier->unix_ns).text);
    fprintf(out, ": %s old objects, %s bytes\n", format_change(growth->change.objects).text,
            format_change(growth->change.bytes).text);

    size_t grown = 0;
    vec_for_each (class, &growth->classes) {
        if ((class->live_bytes <= 0 && class->live_objects <= 0) ||
            !is_within(grown++, limits.classes))
            continue;
        if (grown == 1)
            print_heading(out, "WHAT GREW");
        else if (now->has_holders && earlier->has_holders)
            fputc('\n', out);
        print_class_growth(out, class, limits.holders);
    }
    if (!grown)
        fputs("\nNo class grew.\n", out);
    else if (!is_within(grown - 1, limits.classes))
        fprintf(out, "\n%" PRIu64 " more grew (-n 0 shows all)\n", grown - limits.classes);
}

void census_warn(const struct census *census, const struct census *earlier)
{
    for (enum census_gap gap = 0; gap < GAP_COUNT; gap++)
        if (census->gaps[gap])
            message("%s: %s", census_gap_meaning(gap), format_count(census->gaps[gap]).text);
    if (census->was_compacted)
        message(
            "the heap was compacted during each try, so objects may be missing or counted twice");
    else if (census->major_gc_runs_during)
        message("a major GC ran meanwhile: some objects that it freed may still be counted");
    if (census->gc_runs < GC_RUNS_TO_AGE)
        message("objects are old after %d GCs, and this process has run %" PRIu64
                ": see the young ones, of which those with a holder are alive",
                GC_RUNS_TO_AGE, census->gc_runs);
    if (!earlier)
        return;
    if (earlier->pid && earlier->pid != census->pid)
        message("the earlier census is of another process, %" PRIu64, earlier->pid);
    else if (earlier->unix_ns && earlier->major_gc_runs == census->major_gc_runs)
        message("no major GC has run since the earlier census, so growth without a holder may be "
                "garbage");
    if (!earlier->has_holders && census->has_holders)
        message("the earlier census has no holders, so only classes are compared");
}
