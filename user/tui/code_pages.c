#include "tui/code_pages.h"

#include <string.h>

#include "base/line.h"
#include "base/text.h"
#include "export/text_cells.h"
#include "hash.h"
#include "tui/choice.h"

#define NAME_WIDTH 44
#define LINE_WIDTH 36

static char *heading(const char *first, const char *second, const char *subject)
{
    struct line line;
    text_heading(line_begin(&line), first);
    if (second)
        text_heading(line.out, second);
    fputs(subject, line.out);
    return line_end(&line);
}

static uint64_t key_of_method(const struct site *site)
{
    const char *place = site->place ? site->file ?: site->place : "";
    uint64_t key = hash_bytes(site->first_line, site->name, strlen(site->name));
    return hash_bytes(key, place, strlen(place)) | 1;
}

static struct buckets methods_of(const struct view *view, const struct page_settings *settings)
{
    struct buckets buckets;
    buckets_init(&buckets, &view->sites, settings->native ? BY_METHOD : BY_RUBY_METHOD);
    return buckets;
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
    vec_push(&page->rows, (struct page_row){key_of_method(entry->site), line_end(&line)});
}

void list_methods(struct page *page, const struct view *view, const struct page_settings *settings)
{
    CLEANUP(buckets_deinit) struct buckets buckets = methods_of(view, settings);
    CLEANUP(tally_deinit) tally entries = tally_buckets(view, &buckets);
    tally_rank(&entries, settings->order);
    for (size_t i = 0; i < entries.count && i < PAGE_MAX_ROWS; i++)
        add_method(page, view, &entries.items[i], true);
    AUTO_FREE char *choice = describe_choice(view, settings);
    bool by_self = settings->order == BY_SELF;
    page->subject = xasprintf("By %s time, in %s", by_self ? "self" : "total", choice);
    page->heading = heading("Self", "Total", settings->native ? "Method or function" : "Method");
}

void list_callers(struct page *page, const struct view *view, const struct page_settings *settings)
{
    CLEANUP(buckets_deinit) struct buckets buckets = methods_of(view, settings);
    page->heading = heading("Total", NULL, "Caller");
    const struct site *sites = view->sites.all.items;
    uint32_t subject = (uint32_t)buckets.sites.count - 1;
    while (subject && key_of_method(&sites[buckets.sites.items[subject]]) != settings->method)
        subject--;
    if (!subject) {
        page->subject = xstrdup("No callers");
        return;
    }
    AUTO_FREE char *name = text_printable(sites[buckets.sites.items[subject]].name);
    AUTO_FREE char *choice = describe_choice(view, settings);
    page->subject = xasprintf("Callers of %s, in %s", name, choice);

    CLEANUP(tally_deinit) tally entries = tally_callers(view, &buckets, subject);
    entries.items[0].site = &(struct site){.name = "(nothing: it is the root)"};
    tally_rank(&entries, BY_TOTAL);
    for (size_t i = 0; i < entries.count && i < PAGE_MAX_ROWS; i++)
        add_method(page, view, &entries.items[i], false);
}

void print_own_line(FILE *out, const struct charged_line *charged, size_t width)
{
    const struct charge *most = charged->parts.items;
    text_line(out, charged->sum.line, most->query || most->callee ? width : 0);
    text_excerpt(out, most->query ?: most->callee ?: "");
}

static void add_own_line(struct page *page, const struct view *view,
                         const struct charged_line *charged)
{
    const struct site *site = charged->sum.line;
    struct line line;
    text_amount(line_begin(&line), view, charged->sum.amount.value);
    print_own_line(line.out, charged, LINE_WIDTH);
    uint64_t key = site ? hash_mix(key_of_method(site), (uint64_t)site->line) : 0;
    vec_push(&page->rows, (struct page_row){key, line_end(&line)});
}

void list_own_lines(struct page *page, const struct view *view,
                    const struct page_settings *settings)
{
    CLEANUP(own_lines_deinit) struct own_lines lines;
    own_lines_init(&lines, view);
    CLEANUP(charged_lines_deinit) charged_lines charged = charge_view(&lines);
    for (size_t i = 0; i < charged.count && i < PAGE_MAX_ROWS && charged.items[i].sum.amount.value;
         i++)
        add_own_line(page, view, &charged.items[i]);
    AUTO_FREE char *choice = describe_choice(view, settings);
    page->subject = xasprintf("By your own lines, in %s", choice);
    page->heading = heading("Total", NULL, "Your line, and what it mostly called");
}
