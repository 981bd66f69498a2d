#include "tui/group_pages.h"

#include <ctype.h>

#include "analysis/runs.h"
#include "base/compare.h"
#include "base/line.h"
#include "base/text.h"
#include "export/text_cells.h"
#include "tui/choice.h"
#include "tui/code_pages.h"

struct owner {
    uint64_t key;
    char *name;
    struct load load;
};

struct owners {
    VEC(struct owner) all;
    struct map index; /* by key: 1 + a place in `all` */
};

/* Memory is a whole process's. So is the wait for the GVL, unless the samples have it. */
static struct load_format format_for(const struct window *window, bool of_whole_processes)
{
    bool is_wall = window->profile->mode == MODE_WALL;
    return (struct load_format){
        .span_ns = window->span_ns,
        .columns =
            (is_wall || of_whole_processes ? LOAD_GVL : 0) | (of_whole_processes ? LOAD_MEMORY : 0),
        .is_wall = is_wall,
    };
}

struct load load_of_choice(const struct window *window, const struct view *view,
                           const struct page_settings *settings, struct load_format *format)
{
    *format = format_for(window, !settings->thread && !settings->work);
    struct load load = {0};
    vec_for_each (row, &view->rows)
        load_add_row(&load, view, row);
    vec_for_each (reading, window->readings)
        if (!settings->process || settings->process == reading->process.identity)
            load_add_reading(&load, reading);
    return load;
}

static FILE *begin_heading(struct line *line, const struct load_format *format)
{
    load_print_heading(line_begin(line), format);
    text_heading(line->out, "Total");
    return line->out;
}

static FILE *begin_row(struct line *line, const struct view *view, const struct load_format *format,
                       const struct load *load)
{
    load_print_cells(line_begin(line), format, load);
    text_amount(line->out, view, load->total_ns);
    return line->out;
}

static struct load *load_of_owner(struct owners *owners, uint64_t key,
                                  const struct process *process, const char *thread)
{
    if (!map_get_number(&owners->index, key)) {
        vec_push(&owners->all, (struct owner){.key = key, .name = describe_owner(process, thread)});
        map_put_number(&owners->index, key, owners->all.count);
    }
    return &owners->all.items[map_get_number(&owners->index, key) - 1].load;
}

static void add_rows(struct owners *owners, const struct view *view, bool threads)
{
    const struct profile *profile = view->profile;
    vec_for_each (row, &view->rows) {
        const struct context *context = &profile->contexts.items[row->context];
        struct formatted room;
        struct load *load = load_of_owner(
            owners, threads ? key_of_thread(profile, context) : key_of_process(profile, context),
            &profile->processes.items[context->process],
            threads ? thread_title(profile, context, &room) : NULL);
        load_add_row(load, view, row);
    }
}

static int compare_owners(const void *left, const void *right)
{
    const struct owner *a = left, *b = right;
    return compare_numbers(b->load.total_ns, a->load.total_ns) ?: compare_numbers(a->key, b->key);
}

void list_owners(struct page *page, const struct window *window, const struct view *view,
                 const struct page_settings *settings)
{
    bool threads = settings->kind == PAGE_THREADS;
    struct load_format format;
    struct owners owners = {0};
    vec_push(&owners.all,
             (struct owner){0, xstrdup("(all)"), load_of_choice(window, view, settings, &format)});
    format = format_for(window, !threads && !settings->work);
    add_rows(&owners, view, threads);
    vec_for_each (reading, window->readings)
        if (format.columns & LOAD_MEMORY)
            load_add_reading(
                load_of_owner(&owners, reading->process.identity, &reading->process, NULL),
                reading);
    vec_sort(&owners.all, compare_owners);

    struct line line;
    vec_for_each (owner, &owners.all) {
        fputs(owner->name, begin_row(&line, view, &format, &owner->load));
        vec_push(&page->rows, (struct page_row){owner->key, line_end(&line)});
        free(owner->name);
    }
    vec_deinit(&owners.all);
    map_deinit(&owners.index);
    page->subject = xasprintf("Choose a %s", threads ? "thread" : "process");
    fputs(threads ? "Thread" : "Process", begin_heading(&line, &format));
    page->heading = line_end(&line);
}

struct work_table {
    const struct view *view;
    const struct page_settings *settings;
    struct load_format format;
    struct runs runs;
    struct own_lines lines;
    size_t width; /* of the names, if lines follow them */
};

static const char *name_of(const struct view *view, const struct work_group *group)
{
    return group->value ? text_path(view, group->value) : "(none)";
}

static void add_group(struct page *page, struct work_table *table, const struct work_group *group)
{
    struct load load = {0};
    vec_for_each (row, &group->rows)
        load_add_row(&load, table->view, *row);
    struct line line;
    begin_row(&line, table->view, &table->format, &load);
    struct run_summary runs = runs_summary(&table->runs, table->settings->by, group->value);
    if (work_key_has_runs(table->settings->by))
        fprintf(line.out, "%6s%c ", runs.count ? format_count(runs.count).text : "",
                run_summary_misses_runs(&runs) ? '+' : ' ');
    if (table->settings->mine) {
        CLEANUP(charged_lines_deinit)
        charged_lines charged = charge_rows(&table->lines, &group->rows);
        text_padded(line.out, name_of(table->view, group), table->width);
        print_own_line(line.out, charged.items, 1);
    } else {
        text_print(line.out, name_of(table->view, group));
    }
    vec_push(&page->rows, (struct page_row){key_of_work(group->value), line_end(&line)});
}

void list_work(struct page *page, const struct window *window, const struct view *view,
               const struct page_settings *settings)
{
    struct work_table table = {view, settings, format_for(window, false), .width = 1};
    table.format.columns |= table.format.is_wall && settings->by != WORK_REQUIRE ? LOAD_DB : 0;
    runs_init(&table.runs, view);
    own_lines_init(&table.lines, view);
    CLEANUP(work_groups_deinit) work_groups groups = work_groups_of(view, settings->by);
    vec_for_each (group, &groups)
        table.width = text_widen(table.width, name_of(view, group));
    vec_for_each (group, &groups)
        if (page->rows.count < PAGE_MAX_ROWS)
            add_group(page, &table, group);
    own_lines_deinit(&table.lines);
    runs_deinit(&table.runs);

    const char *name = work_key_name(settings->by);
    AUTO_FREE char *choice = describe_choice(view, settings);
    page->subject = xasprintf("By %s, in %s", name, choice);
    struct line line;
    fprintf(begin_heading(&line, &table.format), "%s%c%s%s",
            work_key_has_runs(settings->by) ? "  Runs  " : "", toupper(*name), name + 1,
            settings->mine ? ", and the top line of your own" : "");
    page->heading = line_end(&line);
}
