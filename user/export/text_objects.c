#include "export/text_objects.h"

#include <ctype.h>
#include <string.h>

#include "analysis/charges.h"
#include "analysis/run_counts.h"
#include "base/compare.h"
#include "base/keyed.h"
#include "base/text.h"
#include "export/text_cells.h"
#include "hash.h"

#define CLASS_ROWS_DIVISOR 3

/* The largest part of a sum, among some that each have a name. */
struct main_part {
    const void *part;
    uint64_t value;
};

/* A line or a class. */
struct entry {
    const struct site *line; /* the innermost of Ruby code, or else a marker */
    const char *class_name;
    uint64_t value;
    uint64_t amounts[MEMORY_METRIC_COUNT];
    struct main_part class;    /* a name */
    struct main_part own_line; /* a site */
};

struct table {
    const struct view *view;
    VEC(struct entry) entries;
    struct map index;
    struct map parts; /* by entry and part: its sum so far */
};

static void table_deinit(struct table *table)
{
    vec_deinit(&table->entries);
    map_deinit(&table->index);
    map_deinit(&table->parts);
}

static void add_part(struct table *table, const struct entry *entry, struct main_part *main,
                     const void *part, uint64_t value)
{
    if (!part || !value)
        return;
    uint64_t key = hash_pair((uint64_t)(entry - table->entries.items), (uintptr_t)part);
    value += map_get_number(&table->parts, key);
    map_put_number(&table->parts, key, value);
    if (value > main->value)
        *main = (struct main_part){part, value};
}

/* Zero for one that the view does not have. */
static uint32_t id_in_view(const struct view *view, enum memory_metric metric)
{
    uint32_t id = profile_find_memory_metric(view->profile, metric);
    return view->selection->beside >> id & 1 ? id : 0;
}

static struct entry *add_row(struct table *table, const struct row *row, const void *key,
                             struct entry fresh)
{
    struct entry *entry = vec_keyed(&table->entries, &table->index, (uintptr_t)key, fresh);
    entry->value += row->amount.value;
    for (enum memory_metric metric = 0; metric < MEMORY_METRIC_COUNT; metric++)
        if (id_in_view(table->view, metric))
            entry->amounts[metric] +=
                view_amount_of(table->view, row, id_in_view(table->view, metric)).value;
    return entry;
}

static int compare_entries(const void *first, const void *second)
{
    const struct entry *a = first, *b = second;
    return compare_numbers(b->value, a->value) ?: strcmp(a->class_name ?: "", b->class_name ?: "")
           ?: compare_numbers((uintptr_t)a->line, (uintptr_t)b->line);
}

/* Returns how many it has left out. */
static size_t rank(struct table *table, size_t limit)
{
    vec_sort(&table->entries, compare_entries);
    size_t count = 0;
    while (count < table->entries.count && table->entries.items[count].value)
        count++;
    table->entries.count = count < limit ? count : limit;
    return count - table->entries.count;
}

/* Beside the view's own: its other unit, and what was allocated or is retained. */
static bool has_column(const struct view *view, enum memory_metric metric)
{
    enum memory_metric own = memory_metric_of(view->profile, view->selection->metric);
    return id_in_view(view, metric) && metric != own &&
           (memory_metric(metric)->is_level == view->metric->is_level ||
            memory_metric(metric)->unit == view->metric->unit);
}

static void print_heading(FILE *out, const struct view *view)
{
    text_heading(out, metric_title(view->profile, view->selection->metric));
    for (enum memory_metric metric = 0; metric < MEMORY_METRIC_COUNT; metric++) {
        const struct metric *column = memory_metric(metric);
        if (!has_column(view, metric))
            continue;
        fprintf(out, "%9s  ",
                column->is_level != view->metric->is_level
                    ? (column->is_level ? "Retained" : "Allocated")
                : column->unit == UNIT_BYTES ? "Bytes"
                                             : "Objects");
    }
}

static void print_amounts(FILE *out, const struct view *view, const struct entry *entry)
{
    text_amount(out, view, entry->value);
    for (enum memory_metric metric = 0; metric < MEMORY_METRIC_COUNT; metric++)
        if (has_column(view, metric))
            fprintf(out, "%9s  ",
                    entry->amounts[metric]
                        ? format_in_unit(memory_metric(metric)->unit, entry->amounts[metric]).text
                        : "");
}

static void print_line(FILE *out, const struct view *view, const struct entry *entry,
                       size_t class_width, size_t name_width)
{
    const struct site *own_line = entry->own_line.part;
    print_amounts(out, view, entry);
    text_padded(out, entry->class.part ?: "", class_width);
    text_site(out, entry->line, name_width, entry->line->line);
    if (!own_line || own_line == entry->line || entry->own_line.value < entry->value / 2)
        return;
    print_amounts(out, view, &(struct entry){0});
    text_padded(out, "", class_width);
    fputs("  from ", out);
    text_line(out, own_line, 0);
    putc('\n', out);
}

void text_object_group(FILE *out, struct own_lines *lines, const struct group *group, size_t limit)
{
    const struct view *view = lines->view;
    const struct profile *profile = view->profile;
    CLEANUP(table_deinit) struct table table = {.view = view};
    for (size_t i = 0; i < (group ? group->rows.count : view->rows.count); i++) {
        const struct row *row = &view->rows.items[group ? group->rows.items[i] : i];
        struct own_line own = own_line_of(lines, row->stack);
        uint32_t leaf =
            row->stack ? profile->stacks.nodes.items[row->stack].frame : view->sites.no_ruby;
        const struct site *line = own.leaf ?: &view->sites.all.items[leaf];
        struct entry *entry = add_row(&table, row, line, (struct entry){.line = line});
        add_part(&table, entry, &entry->class, work_value(profile, row->context, WORK_CLASS),
                 row->amount.value);
        add_part(&table, entry, &entry->own_line, own.line, row->amount.value);
    }
    size_t left_out = rank(&table, limit), class_width = strlen("Mostly"), name_width = 0;
    vec_for_each (entry, &table.entries) {
        class_width = text_widen(class_width, entry->class.part ?: "");
        name_width = text_widen(name_width, entry->line->name);
    }
    print_heading(out, view);
    text_padded(out, "Mostly", class_width);
    fputs("Method and line\n", out);
    vec_for_each (entry, &table.entries)
        print_line(out, view, entry, class_width, name_width);
    text_left_out(out, left_out);
}

static void print_classes(FILE *out, const struct view *view, size_t limit)
{
    CLEANUP(table_deinit) struct table table = {.view = view};
    vec_for_each (row, &view->rows) {
        const char *name = work_value(view->profile, row->context, WORK_CLASS);
        add_row(&table, row, name, (struct entry){.class_name = name});
    }
    size_t left_out = rank(&table, limit);
    putc('\n', out);
    print_heading(out, view);
    fputs("Class\n", out);
    vec_for_each (entry, &table.entries) {
        print_amounts(out, view, entry);
        text_print(out, entry->class_name ?: "(unknown)");
        putc('\n', out);
    }
    text_left_out(out, left_out);
}

void text_object_lines(FILE *out, const struct view *view, size_t limit)
{
    view = view_whole(view);
    CLEANUP(own_lines_deinit) struct own_lines lines;
    own_lines_init(&lines, view);
    text_object_group(out, &lines, NULL, limit);
    if (work_is_present(view, WORK_CLASS))
        print_classes(out, view,
                      limit > TEXT_DEFAULT_LIMIT ? limit : limit / CLASS_ROWS_DIVISOR + 1);
}

static void print_own_lines(FILE *out, struct own_lines *lines, const struct work_group *group)
{
    CLEANUP(charge_list_deinit) charge_list parts = main_charges(lines, group);
    vec_for_each (part, &parts) {
        text_charge(out, lines->view, part);
        putc('\n', out);
    }
}

struct formatted format_per_run(const struct view *view, uint64_t value, uint64_t runs)
{
    double each = (double)value / (double)runs;
    struct formatted text = view_format(view, (uint64_t)(each + 0.5));
    if (each < 10 && view->total.unit == UNIT_ITEMS)
        snprintf(text.text, sizeof(text.text), "%.2g", each);
    return text;
}

/* Returns whether its count of runs is an estimate. */
static bool print_group(FILE *out, const struct view *view, const struct work_group *group,
                        struct run_estimate estimate, size_t width)
{
    text_padded(out, group->value ? text_path(view, group->value) : "(none)", width);
    fprintf(out, "%5.1f%% %8s", view_percent(view, group->amount.value),
            view_format(view, group->amount.value).text);
    if (estimate.runs) {
        AUTO_FREE char *runs =
            xasprintf("%s%s", estimate.is_exact ? "" : "~", format_count(estimate.runs).text);
        fprintf(out, "  %8s  %9s", runs,
                format_per_run(view, group->amount.value, estimate.runs).text);
    }
    putc('\n', out);
    return estimate.runs && !estimate.is_exact;
}

void text_object_work(FILE *out, const struct view *view, enum work_key key, size_t limit)
{
    view = view_whole(view);
    CLEANUP(work_groups_deinit) work_groups groups = work_groups_of(view, key);
    CLEANUP(run_counts_deinit) struct run_counts counts;
    run_counts_init(&counts, view, key);
    CLEANUP(own_lines_deinit) struct own_lines lines;
    own_lines_init(&lines, view);

    AUTO_FREE char *title = xstrdup(work_key_name(key));
    title[0] = (char)toupper(title[0]);
    size_t width = text_widen(strlen("(none)"), title), left_out = 0;
    for (size_t i = 0; i < groups.count && i < limit; i++)
        width =
            text_widen(width, groups.items[i].value ? text_path(view, groups.items[i].value) : "");
    text_padded(out, title, width);
    fprintf(out, "%15s", metric_title(view->profile, view->selection->metric));
    if (view_is_of_objects(view) || text_equal(view->metric->name, METRIC_NAME_QUERIES))
        fprintf(out, "  %8s  %9s", "Runs", "A run");
    putc('\n', out);
    bool has_estimate = false;
    vec_for_each (group, &groups) {
        bool is_shown = !group->value || (size_t)(group - groups.items) < limit;
        left_out += !is_shown && group->amount.value;
        if (!is_shown || !group->amount.value)
            continue;
        has_estimate |= print_group(out, view, group, run_counts_of(&counts, group->value), width);
        if (group->value)
            print_own_lines(out, &lines, group);
    }
    if (left_out)
        fprintf(out, "and %s more; --by %s --limit 0 shows all\n", format_count(left_out).text,
                work_key_name(key));
    if (has_estimate)
        fputs("~ Some runs were shorter than a tick, so their number is an estimate.\n", out);
}

void text_object_overview(FILE *out, const struct view *view, size_t limit)
{
    static const enum work_key keys[] = {WORK_ENDPOINT, WORK_JOB, WORK_TEST};
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
        if (!work_is_present(view, keys[i]))
            continue;
        text_object_work(out, view, keys[i], limit);
        putc('\n', out);
    }
}
