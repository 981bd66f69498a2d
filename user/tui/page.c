#include "tui/page.h"

#include <string.h>

#include "base/compare.h"
#include "base/text.h"
#include "export/describe.h"
#include "export/text_cells.h"
#include "hash.h"

#define NAME_WIDTH 44

/* A line being written. */
struct line {
    char *text;
    size_t size;
    FILE *out;
};

static FILE *line_begin(struct line *line)
{
    line->out = open_memstream(&line->text, &line->size);
    if (!line->out)
        out_of_memory();
    return line->out;
}

static char *line_end(struct line *line)
{
    if (fclose(line->out) != 0)
        out_of_memory();
    line->text[strcspn(line->text, "\n")] = '\0';
    return line->text;
}

static char *heading(const char *first, const char *second, const char *subject)
{
    struct line line;
    text_heading(line_begin(&line), first);
    if (second)
        text_heading(line.out, second);
    fputs(subject, line.out);
    return line_end(&line);
}

static uint64_t key_of_process(const struct profile *profile, const struct context *context)
{
    return profile->processes.items[context->process].identity;
}

/* A thread that was renamed has a key for each name. */
static uint64_t key_of_thread(const struct profile *profile, const struct context *context)
{
    const char *name = profile_text(profile, context->thread_name) ?: "";
    uint64_t thread = hash_mix(key_of_process(profile, context), context->thread);
    return hash_bytes(thread, name, strlen(name)) | 1;
}

static uint64_t key_of_method(const struct site *site)
{
    const char *place = site->place ? site->file ?: site->place : "";
    uint64_t key = hash_bytes(site->first_line, site->name, strlen(site->name));
    return hash_bytes(key, place, strlen(place)) | 1;
}

/* A page on which to choose is not narrowed by the choice that it replaces. */
static bool is_chosen(const struct profile *profile, const struct context *context,
                      const struct page_settings *settings)
{
    if (settings->kind == PAGE_PROCESSES)
        return true;
    return (!settings->process || settings->process == key_of_process(profile, context)) &&
           (!settings->thread || settings->kind == PAGE_THREADS ||
            settings->thread == key_of_thread(profile, context));
}

static char *describe_context(const struct profile *profile, const struct context *context,
                              bool with_thread)
{
    const struct process *process = &profile->processes.items[context->process];
    struct formatted room;
    const char *thread = with_thread ? thread_title(profile, context, &room) : NULL;
    AUTO_FREE char *title = describe_process(process);
    AUTO_FREE char *container = xasprintf(" [%.12s]", process->container ?: "");
    AUTO_FREE char *text = xasprintf("%s%s%s%s", thread ?: "", thread ? " of " : "", title,
                                     process->container ? container : "");
    return text_printable(text);
}

static char *describe_choice(const struct view *view, const struct page_settings *settings)
{
    if (!settings->process && !settings->thread)
        return xstrdup("all processes");
    if (!view->rows.count)
        return xasprintf("a %s that has no samples now", settings->thread ? "thread" : "process");
    const struct context *context = &view->profile->contexts.items[view->rows.items[0].context];
    return describe_context(view->profile, context, settings->thread);
}

static void add_method(struct page *page, const struct view *view, const struct tally_entry *entry,
                       bool with_self)
{
    struct line line;
    line_begin(&line);
    if (with_self)
        text_amount(line.out, view, entry->self);
    text_amount(line.out, view, entry->total);
    text_site(line.out, entry->site, NAME_WIDTH, entry->site->first_line);
    vec_push(&page->rows, (struct page_row){key_of_method(entry->site), 0, line_end(&line)});
}

static void list_methods(struct page *page, const struct view *view, const struct buckets *buckets,
                         const struct page_settings *settings)
{
    CLEANUP(tally_deinit) tally entries = tally_buckets(view, buckets);
    tally_rank(&entries, settings->order);
    for (size_t i = 0; i < entries.count && i < PAGE_MAX_ROWS; i++)
        add_method(page, view, &entries.items[i], true);
    AUTO_FREE char *choice = describe_choice(view, settings);
    bool by_self = settings->order == BY_SELF;
    page->subject = xasprintf("By %s time, in %s", by_self ? "self" : "total", choice);
    page->heading = heading("Self", "Total", settings->native ? "Method or function" : "Method");
}

static void list_callers(struct page *page, const struct view *view, const struct buckets *buckets,
                         const struct page_settings *settings)
{
    page->heading = heading("Total", NULL, "Caller");
    const struct site *sites = view->sites.all.items;
    uint32_t subject = (uint32_t)buckets->sites.count - 1;
    while (subject && key_of_method(&sites[buckets->sites.items[subject]]) != settings->method)
        subject--;
    if (!subject) {
        page->subject = xstrdup("No callers");
        return;
    }
    AUTO_FREE char *name = text_printable(sites[buckets->sites.items[subject]].name);
    AUTO_FREE char *choice = describe_choice(view, settings);
    page->subject = xasprintf("Callers of %s, in %s", name, choice);

    CLEANUP(tally_deinit) tally entries = tally_callers(view, buckets, subject);
    entries.items[0].site = &(struct site){.name = "(nothing: it is the root)"};
    tally_rank(&entries, BY_TOTAL);
    for (size_t i = 0; i < entries.count && i < PAGE_MAX_ROWS; i++)
        add_method(page, view, &entries.items[i], false);
}

static int compare_rows(const void *left, const void *right)
{
    const struct page_row *a = left, *b = right;
    return compare_numbers(b->value, a->value) ?: compare_numbers(a->key, b->key);
}

static void list_contexts(struct page *page, const struct view *view, bool threads)
{
    const struct profile *profile = view->profile;
    CLEANUP(map_deinit) struct map index = {0};
    vec_push(&page->rows, (struct page_row){0, view->total.value, xstrdup("(all)")});
    vec_for_each (row, &view->rows) {
        const struct context *context = &profile->contexts.items[row->context];
        uint64_t key = threads ? key_of_thread(profile, context) : key_of_process(profile, context);
        if (!map_get_number(&index, key)) {
            map_put_number(&index, key, page->rows.count);
            vec_push(&page->rows,
                     (struct page_row){key, 0, describe_context(profile, context, threads)});
        }
        page->rows.items[map_get_number(&index, key)].value += row->amount.value;
    }
    vec_sort(&page->rows, compare_rows);
    vec_for_each (row, &page->rows) {
        AUTO_FREE char *name = row->text;
        struct line line;
        text_amount(line_begin(&line), view, row->value);
        fputs(name, line.out);
        row->text = line_end(&line);
    }
    page->subject = xasprintf("Choose a %s", threads ? "thread" : "process");
    page->heading = heading("Total", NULL, threads ? "Thread" : "Process");
}

static char *summarise(const struct view *view, uint64_t span_ns, uint64_t lost)
{
    AUTO_FREE char *total = describe_total(view);
    AUTO_FREE char *loss = xasprintf("; %s lost so far", format_count(lost).text);
    return xasprintf("Last %s: %s%s", format_duration(span_ns).text, total, lost ? loss : "");
}

void page_init(struct page *page, const struct profile *profile, uint64_t span_ns, uint64_t lost,
               const struct page_settings *settings)
{
    struct profile chosen = *profile;
    memset(&chosen.samples, 0, sizeof(chosen.samples));
    vec_for_each (sample, &profile->samples)
        if (is_chosen(profile, &profile->contexts.items[sample->context], settings))
            vec_push(&chosen.samples, *sample);

    struct view view;
    view_init_all(&view, &chosen);
    struct buckets buckets;
    buckets_init(&buckets, &view.sites, settings->native ? BY_METHOD : BY_RUBY_METHOD);

    *page = (struct page){.summary = summarise(&view, span_ns, lost)};
    if (settings->kind == PAGE_METHODS)
        list_methods(page, &view, &buckets, settings);
    else if (settings->kind == PAGE_CALLERS)
        list_callers(page, &view, &buckets, settings);
    else
        list_contexts(page, &view, settings->kind == PAGE_THREADS);

    buckets_deinit(&buckets);
    view_deinit(&view);
    vec_deinit(&chosen.samples);
}

void page_deinit(struct page *page)
{
    free(page->summary);
    free(page->subject);
    free(page->heading);
    vec_for_each (row, &page->rows)
        free(row->text);
    vec_deinit(&page->rows);
    *page = (struct page){0};
}

void page_print(const struct page *page, size_t limit, FILE *out)
{
    fprintf(out, "%s\n", page->summary);
    if (page->rows.count)
        fprintf(out, "%s\n", page->heading);
    for (size_t i = 0; i < page->rows.count && i < limit; i++)
        fprintf(out, "%s\n", page->rows.items[i].text);
    fputc('\n', out);
}
