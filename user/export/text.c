#include "export/text.h"

#include <string.h>

#include "base/text.h"
#include "export/header.h"
#include "export/text_calls.h"
#include "export/text_cells.h"
#include "export/text_memory.h"
#include "export/text_mine.h"
#include "export/text_objects.h"
#include "export/text_requires.h"
#include "export/text_runs.h"
#include "export/text_waits.h"
#include "export/text_work.h"

#define METHODS_PER_GROUP 5
#define OVERVIEW_ROWS 10
#define SUMMARY_WORK_ROWS 5
#define REQUIRE_MIN_PERCENT 1
#define NATIVE_ROWS_DIVISOR 2
#define NATIVE_MIN_PERCENT 0.05

static enum grouping grouping_of(enum text_layout layout)
{
    static const enum grouping groupings[] = {[TEXT_METHODS] = BY_RUBY_METHOD,
                                              [TEXT_LINES] = BY_LINE,
                                              [TEXT_FILES] = BY_FILE,
                                              [TEXT_GEMS] = BY_OWNER};
    return groupings[layout];
}

static tally tally_all(const struct report *report)
{
    CLEANUP(buckets_deinit) struct buckets buckets;
    buckets_init(&buckets, &report->view->sites, grouping_of(report->options->layout));
    return tally_buckets(report->view, &buckets);
}

static void print_subject(FILE *out, enum text_layout layout, const struct tally_entry *entry,
                          size_t width)
{
    const struct site *site = entry->site;
    if (layout == TEXT_FILES || layout == TEXT_GEMS) {
        text_print(out, (layout == TEXT_GEMS ? site->owner : site->place) ?: site->name);
        putc('\n', out);
    } else {
        text_site(out, site, width, layout == TEXT_LINES ? site->line : site->first_line);
    }
}

/* What share of `self` is `part`, unless that rounds to nothing. */
static void print_part(FILE *out, uint64_t part, uint64_t self)
{
    if (part > self / 200)
        fprintf(out, "%5.0f%%  ", 100.0 * (double)part / (double)self);
    else
        fprintf(out, "%6s  ", "");
}

/* The state in which most of the self time was spent. */
static void print_main_state(FILE *out, const struct tally_entry *entry)
{
    enum thread_state most = 0;
    for (enum thread_state state = 0; state < STATE_COUNT; state++)
        most = entry->self_by_state[state] > entry->self_by_state[most] ? state : most;
    fprintf(out, "%-10s  ", entry->self ? state_name(most) : "");
}

/* Which of the columns that need a word of explanation have been shown. */
struct columns {
    bool native;
    bool jit;
    bool no_total; /* set by the caller, when stacks have only their leaves */
};

/* Takes over `found`. Returns how many rows it left out. */
static size_t print_table(const struct report *report, tally found, size_t limit,
                          struct columns *columns, FILE *out)
{
    static const char *const subjects[] = {[TEXT_METHODS] = "Method",
                                           [TEXT_LINES] = "Method and line",
                                           [TEXT_FILES] = "File",
                                           [TEXT_GEMS] = "Gem"};
    const struct view *view = report->view;
    enum text_layout layout = report->options->layout;
    CLEANUP(tally_deinit) tally entries = found;
    tally_rank(&entries, report->options->order);
    size_t left_out = entries.count > limit ? entries.count - limit : 0;
    entries.count -= left_out;

    size_t width = 0;
    vec_for_each (entry, &entries) {
        width = text_widen(width, entry->site->name);
        columns->native |= entry->native > entry->self / 200;
        columns->jit |= entry->jit > entry->self / 200;
    }
    text_heading(out, "Self");
    if (!columns->no_total)
        text_heading(out, "Total");
    bool states = view->profile->mode == MODE_WALL && view_is_of_time(view) && !columns->no_total &&
                  view->by_state[STATE_RUNNING].value < view->total.value;
    fprintf(out, "%s%s%s%s\n", columns->native ? "Native  " : "", columns->jit ? "   JIT  " : "",
            states ? "Mostly      " : "", subjects[layout]);
    vec_for_each (entry, &entries) {
        text_amount(out, view, entry->self);
        if (!columns->no_total)
            text_amount(out, view, entry->total);
        if (columns->native)
            print_part(out, entry->native, entry->self);
        if (columns->jit)
            print_part(out, entry->jit, entry->self);
        if (states)
            print_main_state(out, entry);
        print_subject(out, layout, entry, width);
    }
    return left_out;
}

static void print_native(const struct view *view, size_t limit, FILE *out)
{
    native_tally entries = tally_native(view);
    entries.count = entries.count < limit ? entries.count : limit;
    while (entries.count &&
           view_percent(view, entries.items[entries.count - 1].self) < NATIVE_MIN_PERCENT)
        entries.count--;
    size_t name_width = strlen("Native function"), place_width = strlen("In");
    vec_for_each (entry, &entries) {
        name_width = text_widen(name_width, entry->function->name);
        place_width = text_widen(place_width, entry->function->place ?: "");
    }
    if (entries.count) {
        putc('\n', out);
        text_heading(out, "Self");
        text_padded(out, "Native function", name_width);
        text_padded(out, "In", place_width);
        fputs("Mostly under\n", out);
    }
    vec_for_each (entry, &entries) {
        text_amount(out, view, entry->self);
        text_padded(out, entry->function->name, name_width);
        text_padded(out, entry->function->place ?: "", place_width);
        text_print(out, entry->method->name);
        if (site_goes_by_line(entry->method) && entry->method->place && entry->method->first_line) {
            fputs(" at ", out);
            text_print(out, entry->method->place);
            fprintf(out, ":%d", entry->method->first_line);
        }
        fprintf(out, " (%.0f%%)\n", 100.0 * (double)entry->from_method / (double)entry->self);
    }
    vec_deinit(&entries);
}

static void print_legend(const struct report *report, struct columns columns, FILE *out)
{
    const char *self = view_is_of_time(report->view) ? "time" : "memory";
    if (columns.native || columns.jit || report->options->layout != TEXT_METHODS)
        putc('\n', out);
    if (report->options->layout == TEXT_GEMS)
        fprintf(out,
                "Self %s includes the C methods and standard library that a gem called, and the "
                "loading of its files.\n",
                self);
    else if (report->options->layout != TEXT_METHODS)
        fprintf(out, "Self %s includes the C methods that the Ruby code called itself.\n", self);
    if (columns.native)
        fprintf(out,
                "Native: the share of self %s in the C and kernel frames that --frames shows.\n",
                self);
    if (columns.jit)
        fprintf(out,
                "JIT: the share of self %s that was in JIT code, where lines are approximate.\n",
                self);
}

/* Most objects are made by a few C methods, so the lines that call those tell more. */
static bool shows_object_lines(const struct report *report)
{
    return report->options->layout == TEXT_METHODS && report->options->order == BY_SELF &&
           view_is_of_objects(report->view);
}

static void print_groups(const struct report *report, size_t limit, FILE *out)
{
    const struct view *view = report->view;
    AUTO_FREE char *key = text_printable(view->selection->by.name);
    size_t left_out, each_limit = report->options->limit ?: METHODS_PER_GROUP;
    group_list groups = text_ranked_groups(view, limit, &left_out);
    text_heading(out, "Total");
    fprintf(out, "%9s  %s\n", "Samples", key);
    vec_for_each (group, &groups) {
        text_amount(out, view, (*group)->amount.value);
        fprintf(out, "%9s  ", format_count((*group)->amount.count).text);
        text_print(out, (*group)->value ?: "(none)");
        putc('\n', out);
    }
    text_left_out(out, left_out);

    CLEANUP(buckets_deinit) struct buckets buckets;
    buckets_init(&buckets, &view->sites, grouping_of(report->options->layout));
    CLEANUP(tallier_deinit) struct tallier tallier;
    tallier_init(&tallier, view, &buckets);
    CLEANUP(own_lines_deinit) struct own_lines lines;
    own_lines_init(&lines, view);
    struct columns columns = {0};
    vec_for_each (group, &groups) {
        putc('\n', out);
        text_group_title(out, view, *group);
        if (shows_object_lines(report))
            text_object_group(out, &lines, *group, each_limit);
        else
            print_table(report, tallier_run(&tallier, *group), each_limit, &columns, out);
    }
    print_legend(report, columns, out);
    vec_deinit(&groups);
}

static void print_overview(FILE *out, const struct view *view, size_t limit)
{
    (view_is_of_time(view) ? text_work_overview : text_object_overview)(out, view, limit);
}

static void print_hottest(const struct report *report, size_t limit, FILE *out)
{
    if (report->options->layout == TEXT_METHODS)
        print_overview(out, report->view, report->options->limit ?: OVERVIEW_ROWS);
    if (shows_object_lines(report)) {
        text_object_lines(out, report->view, limit);
        return;
    }
    struct columns columns = {0};
    text_left_out(out, print_table(report, tally_all(report), limit, &columns, out));
    if (report->options->layout == TEXT_METHODS)
        print_native(report->view, report->options->limit ?: limit / NATIVE_ROWS_DIVISOR, out);
    print_legend(report, columns, out);
}

/* With --lines, --by gem or --by file, a key of the context is like any other. */
static void print_tables(const struct report *report, FILE *out)
{
    const struct view *view = report->view;
    const struct report_options *options = report->options;
    size_t limit = options->limit ?: TEXT_DEFAULT_LIMIT;
    enum work_key by =
        options->layout == TEXT_METHODS ? key_work(&view->selection->by) : WORK_KEY_COUNT;
    if (options->layout == TEXT_MINE)
        text_mine(out, view, limit);
    else if (options->layout == TEXT_WAITS)
        text_wait_table(out, view, limit);
    else if (options->layout == TEXT_SLOWEST)
        text_slowest(out, view, limit);
    else if (options->layout == TEXT_MEMORY)
        text_memory(out, view, limit);
    else if (work_key_has_runs(by))
        (view_is_of_time(view) ? text_work_table : text_object_work)(out, view, by, limit);
    else if (by == WORK_QUERY && view_is_of_time(view))
        text_queries(out, view, limit);
    else if (by == WORK_REQUIRE && view_is_of_time(view))
        text_requires(out, view,
                      options->min_percent
                          ?: limit == SIZE_MAX ? 0
                                               : REQUIRE_MIN_PERCENT);
    else if (view->groups.count)
        print_groups(report, limit, out);
    else
        print_hottest(report, limit, out);
}

bool export_text(const struct report *report, FILE *out, struct error *err)
{
    const struct view *view = report->view;
    enum text_layout layout = report->options->layout;
    header_print(view, report->options->verbose, out);
    if (!view_has_amount(view) && layout != TEXT_MEMORY &&
        !(layout == TEXT_WAITS && view_whole(view)->wait_rows.count))
        return true;
    if (layout == TEXT_CALLS)
        return text_calls(report, out, err);
    putc('\n', out);
    if (layout == TEXT_TREE)
        text_tree(report, out);
    else
        print_tables(report, out);
    return true;
}

void text_summary(const struct report *report, const struct profile *recorded, FILE *out)
{
    header_print_total(report->view, out);
    if (view_has_amount(report->view)) {
        print_overview(out, report->view, SUMMARY_WORK_ROWS);
        if (view_is_of_objects(report->view) && work_is_present(report->view, WORK_CLASS))
            text_object_lines(out, report->view, report->options->limit);
        else
            print_table(report, tally_all(report), report->options->limit,
                        &(struct columns){.no_total = true}, out);
        putc('\n', out);
    }
    header_print_counters(recorded, report->view->total.count, out);
}
