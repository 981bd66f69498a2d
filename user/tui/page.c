#include "tui/page.h"

#include "analysis/work.h"
#include "base/line.h"
#include "export/describe.h"
#include "export/trend_words.h"
#include "tui/choice.h"
#include "tui/code_pages.h"
#include "tui/group_pages.h"

static char *describe_busy(const struct view *view)
{
    struct view busy = *view;
    busy.idle = (struct amount){0};
    return describe_total(&busy);
}

static void print_idle_and_lost(FILE *out, const struct window *window, const struct view *view,
                                const char *remedy)
{
    if (view->idle.value)
        fprintf(out, "; %s idle%s", format_duration(view->idle.value).text,
                view->selection->with_idle ? " included" : remedy);
    if (window->lost)
        fprintf(out, "; %s lost so far", format_count(window->lost).text);
}

/* Of the chosen process, or of all. */
static char *describe_memory(const struct profile *profile, const struct page_settings *settings)
{
    CLEANUP(trends_deinit) struct trends trends = {0};
    vec_for_each (reading, &profile->readings)
        if (!settings->process ||
            settings->process == profile->processes.items[reading->process].identity)
            trends_add_reading(&trends, profile, reading);
    vec_for_each (batch, &profile->gc_batches)
        if (!settings->process ||
            settings->process == profile->processes.items[batch->process].identity)
            trends_add_gc(&trends, batch);
    return describe_trends_briefly(&trends);
}

/* In a pipe, scripts take the total from after the colon, and the heading from the next line. */
static void summarise(struct page *page, const struct window *window, const struct view *view,
                      const struct page_settings *settings)
{
    struct load_format format;
    struct load load = load_of_choice(window, view, settings, &format);
    AUTO_FREE char *busy = describe_busy(view);
    page->memory = describe_memory(window->profile, settings);
    struct line line;
    fprintf(line_begin(&line), "Last %s (", format_duration(window->span_ns).text);
    load_print_words(line.out, &format, &load);
    fprintf(line.out, "%s%s): %s", *page->memory ? "; " : "", page->memory, busy);
    print_idle_and_lost(line.out, window, view, " not shown (--idle)");
    page->summary = line_end(&line);

    fprintf(line_begin(&line), "Last %s: ", format_duration(window->span_ns).text);
    load_print_words(line.out, &format, &load);
    print_idle_and_lost(line.out, window, view, " not shown");
    page->status = line_end(&line);
    AUTO_FREE char *subject = page->subject;
    page->subject = xasprintf("%s: %s", subject, busy);
}

static void fill(struct page *page, const struct window *window, const struct view *view,
                 const struct page_settings *settings)
{
    if (settings->kind == PAGE_METHODS)
        (settings->mine ? list_own_lines : list_methods)(page, view, settings);
    else if (settings->kind == PAGE_CALLERS)
        list_callers(page, view, settings);
    else
        (settings->kind == PAGE_WORK ? list_work : list_owners)(page, window, view, settings);
    summarise(page, window, view, settings);
}

/* What is idle is told from all of the samples, so that a choice changes nothing. */
static void fill_with_choice(struct page *page, const struct window *window,
                             const struct view *whole, const struct page_settings *settings)
{
    const struct profile *profile = window->profile;
    struct profile chosen = *profile;
    memset(&chosen.samples, 0, sizeof(chosen.samples));
    struct amount idle = {0};
    vec_for_each (sample, &profile->samples) {
        if (!choice_holds(settings, profile, &profile->contexts.items[sample->context]))
            continue;
        vec_push(&chosen.samples, *sample);
        if (sample->metric == METRIC_TIME && view_is_idle(whole, sample)) {
            struct amount amount = view_amount(whole, sample);
            amount_add(&idle, &amount);
        }
    }
    struct view view;
    view_init_part(&view, &chosen, whole);
    view.idle = idle;
    fill(page, window, &view, settings);
    view_deinit(&view);
    vec_deinit(&chosen.samples);
}

void page_init(struct page *page, const struct window *window, const struct page_settings *settings)
{
    const struct selection selection = {.for_people = true, .with_idle = settings->with_idle};
    CLEANUP(view_deinit) struct view whole;
    struct error no_patterns; /* which alone could fail */
    view_init(&whole, window->profile, &selection, &no_patterns);
    *page = (struct page){0};
    for (enum work_key key = 0; key < WORK_KEY_COUNT; key++)
        page->work_keys |= (unsigned)work_is_present(&whole, key) << key;
    struct page_settings in_force = choice_in_force(settings);
    (choice_is_made(&in_force) ? fill_with_choice : fill)(page, window, &whole, &in_force);
}

void page_deinit(struct page *page)
{
    free(page->summary);
    free(page->status);
    free(page->memory);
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
