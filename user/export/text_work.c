#include "export/text_work.h"

#include <ctype.h>
#include <string.h>

#include "analysis/charges.h"
#include "analysis/runs.h"
#include "base/text.h"
#include "export/text_cells.h"
#include "export/text_repeats.h"

#define LINES_PER_GROUP 3
#define REST_MIN_PERCENT 1

struct printer {
    FILE *out;
    const struct view *view;
    struct own_lines lines;
    struct runs runs;

    /* What has been shown that needs a word of explanation. */
    bool misses_runs;
    uint64_t cut_runs;
};

static void printer_init(struct printer *printer, FILE *out, const struct view *view)
{
    *printer = (struct printer){.out = out, .view = view_whole(view)};
    own_lines_init(&printer->lines, printer->view);
    runs_init(&printer->runs, printer->view);
}

static void printer_deinit(struct printer *printer)
{
    own_lines_deinit(&printer->lines);
    runs_deinit(&printer->runs);
}

static void print_waits(FILE *out, uint64_t waits, uint64_t runs)
{
    if (waits)
        fprintf(out, "  %s wait%s", format_count(waits).text, waits == 1 ? "" : "s");
    if (runs > 1 && waits >= runs)
        fprintf(out, ", %s a run", format_count((waits + runs / 2) / runs).text);
}

static void print_lines(struct printer *printer, const struct work_group *group, uint64_t runs)
{
    FILE *out = printer->out;
    CLEANUP(charge_list_deinit) charge_list parts = main_charges(&printer->lines, group);
    vec_for_each (part, &parts) {
        text_charge(out, printer->view, part);
        print_waits(out, part->waits, runs);
        text_gvl_share(out, part->shares);
        putc('\n', out);
    }
}

static const char *name_of(const struct view *view, const struct work_group *group)
{
    return group->value ? text_path(view, group->value) : "(none)";
}

static void print_group(struct printer *printer, enum work_key key, const struct work_group *group,
                        size_t width)
{
    const struct view *view = printer->view;
    FILE *out = printer->out;
    struct run_summary runs = runs_summary(&printer->runs, key, group->value);
    bool misses_runs = run_summary_misses_runs(&runs);
    printer->misses_runs |= misses_runs;
    printer->cut_runs += runs.cut;

    text_padded(out, name_of(view, group), width);
    fprintf(out, "%6s%c %8s  %8s  %8s", runs.count ? format_count(runs.count).text : "",
            misses_runs ? '+' : ' ', view_format(view, group->amount.value).text,
            runs.count ? format_duration(runs.p50_ns).text : "",
            runs.count ? format_duration(runs.max_ns).text : "");
    text_shares(out, view, group->shares);
    putc('\n', out);
    print_lines(printer, group, runs.count);
}

/* Returns the width of its first column. */
static size_t print_table(struct printer *printer, enum work_key key, size_t limit, bool with_none)
{
    FILE *out = printer->out;
    CLEANUP(work_groups_deinit) work_groups groups = work_groups_of(printer->view, key);
    bool has_none = groups.count && !groups.items[groups.count - 1].value;
    size_t named = groups.count - has_none, shown = named < limit ? named : limit;

    AUTO_FREE char *title = xstrdup(work_key_name(key));
    title[0] = (char)toupper(title[0]);
    size_t width = text_widen(strlen("(none)"), title);
    for (size_t i = 0; i < shown; i++)
        width = text_widen(width, name_of(printer->view, &groups.items[i]));
    text_padded(out, title, width);
    fprintf(out, "%6s  %8s  %8s  %8s", "Runs", "Total", "p50", "Max");
    text_shares_heading(out, printer->view);
    putc('\n', out);

    for (size_t i = 0; i < shown; i++)
        print_group(printer, key, &groups.items[i], width);
    if (shown < named)
        fprintf(out, "and %s more; --by %s --limit 0 shows all\n", format_count(named - shown).text,
                work_key_name(key));
    if (has_none && with_none)
        print_group(printer, key, &groups.items[named], width);
    return width;
}

static void print_caveats(const struct printer *printer)
{
    const struct profile *profile = printer->view->profile;
    FILE *out = printer->out;
    if (printer->misses_runs)
        fprintf(out,
                "+ Runs shorter than a tick (%s) can be missed or mistimed; totals hold. A higher "
                "--rate sees more.\n",
                format_duration(tick_ns(profile)).text);
    if (printer->cut_runs)
        fprintf(out, "%s %s at an end of the recording and may be longer; p50 allows for that.\n",
                format_count(printer->cut_runs).text,
                printer->cut_runs == 1 ? "run lies" : "runs lie");
    if (printer->runs.all.count && selection_has_filter(printer->view->selection))
        fputs("Runs, p50 and Max are of the whole runs that have a selected sample.\n", out);
    if (profile->mode == MODE_CPU || profile->mode == MODE_ALLOC)
        fputs("These are CPU times. To see the database and other waits, record with -m wall.\n",
              out);
}

void text_work_table(FILE *out, const struct view *view, enum work_key key, size_t limit)
{
    CLEANUP(printer_deinit) struct printer printer;
    printer_init(&printer, out, view);
    print_table(&printer, key, limit, true);
    print_caveats(&printer);
    text_repeats(out, &printer.lines, &printer.runs, limit);
}

void text_work_overview(FILE *out, const struct view *view, size_t limit)
{
    static const enum work_key keys[] = {WORK_ENDPOINT, WORK_JOB, WORK_TEST};
    CLEANUP(printer_deinit) struct printer printer = {0};
    size_t width = 0;
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
        if (!work_is_present(view, keys[i]))
            continue;
        if (printer.view)
            putc('\n', out);
        else
            printer_init(&printer, out, view);
        width = print_table(&printer, keys[i], limit, false);
    }
    if (!printer.view)
        return;
    CLEANUP(work_groups_deinit) work_groups rest = work_outside_runs(printer.view);
    if (rest.count && view_percent(view, rest.items[0].amount.value) >= REST_MIN_PERCENT)
        print_group(&printer, WORK_KEY_COUNT, &rest.items[0], width);
    print_caveats(&printer);
    text_repeats(out, &printer.lines, &printer.runs, LINES_PER_GROUP);
    putc('\n', out);
}

static void print_query(struct printer *printer, const struct work_group *group)
{
    const struct view *view = printer->view;
    FILE *out = printer->out;
    CLEANUP(charged_lines_deinit) charged_lines lines = charge_rows(&printer->lines, &group->rows);
    uint64_t waits = 0;
    vec_for_each (line, &lines)
        waits += line->sum.waits;
    text_amount(out, view, group->amount.value);
    text_waits(out, view, waits);
    text_print(out, group->value ?: "(none)");
    putc('\n', out);
    for (size_t i = 0; group->value && i < lines.count && i < LINES_PER_GROUP; i++) {
        const struct charge *line = &lines.items[i].sum;
        text_part(out, view, line->amount.value);
        text_waits(out, view, line->waits);
        fputs("  ", out);
        text_line(out, line->line, 0);
        text_gvl_share(out, line->shares);
        putc('\n', out);
    }
}

void text_queries(FILE *out, const struct view *view, size_t limit)
{
    CLEANUP(printer_deinit) struct printer printer;
    printer_init(&printer, out, view);
    CLEANUP(work_groups_deinit) work_groups groups = work_groups_of(printer.view, WORK_QUERY);
    text_heading(out, "Total");
    text_waits_heading(out, view);
    fputs("Query, and the lines that it came from\n", out);
    size_t named = 0;
    vec_for_each (group, &groups)
        if (!group->value || named++ < limit)
            print_query(&printer, group);
    text_left_out(out, named > limit ? named - limit : 0);
    text_repeats(out, &printer.lines, &printer.runs, limit);
}
