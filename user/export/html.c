/* The page of web/, with the profile inside it. web/src/data.js reads what this writes. */
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "export/describe.h"
#include "export/html_numbers.h"
#include "export/html_overview.h"
#include "export/html_source.h"
#include "export/palette.h"

#define DATA_PLACEHOLDER "<!-- profile -->"

extern const char html_page[];
__asm__(".pushsection .rodata\n"
        "html_page: .incbin \"" BUILD_DIR "/generated/page.html\"\n"
        ".byte 0\n"
        ".popsection");

struct page {
    const struct view *view;
    struct html_tables tables;
    struct json json;
};

static void write_description(struct json *json, const char *key, description lines)
{
    json_open(json, key, '[');
    vec_for_each (line, &lines) {
        json_open(json, NULL, '[');
        json_text(json, NULL, line->name);
        json_text(json, NULL, line->value);
        json_close(json, ']');
    }
    json_close(json, ']');
    description_deinit(&lines);
}

/* The view's own has the events. Each of the others has an amount for every row. */
static void write_metrics(struct json *json, const struct view *view)
{
    const struct profile *profile = view->profile;
    json_open(json, "metrics", '[');
    for (uint32_t id = 0; id < profile->metrics.count; id++) {
        bool is_own = id == view->selection->metric;
        if (!is_own && !html_has_sums(view, id))
            continue;
        const struct metric *metric = &profile->metrics.items[id];
        AUTO_FREE char *words = metric_words(profile, id);
        json_open(json, NULL, '{');
        json_text(json, "name", metric->name);
        json_text(json, "title", metric_title(profile, id) ?: metric->name);
        json_text(json, "words", is_own && view_is_unweighted(view) ? NULL : words);
        json_text(json, "unit", unit_name(is_own ? view->total.unit : metric->unit));
        json_literal(json, "hasEvents", is_own ? "true" : "false");
        json_close(json, '}');
    }
    json_close(json, ']');
}

/* In the zone of the text reports, so that the page reads the same wherever it is opened. */
static void write_clock(struct json *json, const struct profile *profile)
{
    time_t seconds = (time_t)(profile->start_unix_ns / NS_PER_S);
    struct tm parts;
    if (!profile->start_unix_ns || !localtime_r(&seconds, &parts)) {
        json_literal(json, "clock", "null");
        return;
    }
    json_open(json, "clock", '{');
    json_number(json, "seconds", (uint64_t)seconds);
    json_number(json, "ns", profile->start_unix_ns % NS_PER_S);
    json_decimal(json, "zoneMinutes", (double)parts.tm_gmtoff / 60);
    json_close(json, '}');
}

static void write_recording(struct page *page, const struct report_options *options)
{
    struct json *json = &page->json;
    const struct profile *profile = page->view->profile;
    AUTO_FREE char *subject = describe_subject(profile);
    json_text(json, "title", subject);
    json_text(json, "frames", frames_shown_name(options->selection.frames));
    json_literal(json, "fold", options->no_fold ? "false" : "true");
    json_literal(json, "idle", options->selection.with_idle ? "true" : "false");
    bool is_time = view_is_of_time(page->view);
    json_literal(json, "timed", is_time && !profile->untimed ? "true" : "false");
    write_metrics(json, page->view);
    write_clock(json, profile);
    AUTO_FREE char *filters = describe_filters(page->view->selection);
    json_text(json, "filters", filters);
    json_number(json, "lost", profile->counters.lost);
    json_number(json, "notes", profile->notes.count);
    write_description(json, "facts", describe_recording(page->view, false));
    write_description(json, "counters", describe_counters(profile));

    json_open(json, "states", '[');
    for (enum thread_state state = 0; state < STATE_COUNT; state++)
        json_text(json, NULL, state_name(state));
    json_close(json, ']');
    json_open(json, "workKeys", '[');
    for (enum work_key key = 0; key < WORK_KEY_COUNT; key++)
        json_text(json, NULL, work_key_name(key));
    json_close(json, ']');
    json_open(json, "categories", '[');
    for (enum category category = 0; category < CATEGORY_COUNT; category++) {
        json_open(json, NULL, '{');
        json_text(json, "name", category_name(category));
        json_number(json, "colour", category_colour(category));
        json_close(json, '}');
    }
    json_close(json, ']');
}

/* `listings` is by site, or NULL. */
static void write_methods(struct page *page, const uint32_t *listings)
{
    struct json *json = &page->json;
    const struct sites *sites = &page->view->sites;
    json_open(json, "methods", '[');
    vec_for_each (id, &page->tables.methods.sites) {
        const struct site *site = &sites->all.items[*id];
        json_break(json);
        json_open(json, NULL, '{');
        json_text(json, "name", site->name);
        json_text(json, "kind", *id > sites->no_ruby ? "added" : frame_kind_name(site->kind));
        json_text(json, "place", site->place);
        json_text(json, "owner", site->owner);
        json_known(json, "line", site->kind == FRAME_RUBY ? site->first_line : 0);
        json_literal(json, "goesByLine", site_goes_by_line(site) ? "true" : "false");
        json_number(json, "category", site->category);
        json_number(json, "colour", site_colour(site));
        json_literal(json, "native", site_is_native(site) ? "true" : "false");
        if (listings && listings[*id])
            json_number(json, "listing", listings[*id] - 1);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_threads(struct page *page)
{
    struct json *json = &page->json;
    const struct profile *profile = page->view->profile;
    json_open(json, "processes", '[');
    vec_for_each (process, &profile->processes) {
        AUTO_FREE char *title = describe_process(process);
        json_text(json, NULL, title);
    }
    json_close(json, ']');
    json_open(json, "threads", '[');
    vec_for_each (lane, &page->tables.timeline.lanes) {
        struct formatted room;
        json_open(json, NULL, '{');
        json_text(json, "name", thread_title(profile, lane->context, &room) ?: "unknown thread");
        json_number(json, "process", lane->context->process);
        json_number(json, "tid", lane->context->tid);
        json_number(json, "events", lane->event_count);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_labels(struct page *page)
{
    struct json *json = &page->json;
    const struct profile *profile = page->view->profile;
    json_open(json, "lineTexts", '[');
    vec_for_each (text, &page->tables.line_texts.texts)
        json_text(json, NULL, *text ?: "");
    json_close(json, ']');
    json_open(json, "labels", '[');
    vec_for_each (label, &profile->labels) {
        json_open(json, NULL, '{');
        json_number(json, "previous", label->previous);
        const char *key = profile_text(profile, label->key);
        json_text(json, "key", key);
        json_text(json, "value",
                  view_shown_value(page->view, key, profile_text(profile, label->value)));
        json_close(json, '}');
    }
    json_close(json, ']');
}

/* It comes before the tables are made, so that its second view and they never take memory together.
 */
static bool write_answers(struct page *page, const struct report *report, struct error *err)
{
    write_recording(page, report->options);
    json_literal(&page->json, "difference", report->difference ?: "null");
    return report->difference || html_write_overview(&page->json, report, err);
}

static void write_tables(struct page *page, const struct report *report)
{
    const struct source_request *source = &report->options->source;
    AUTO_FREE uint32_t *listings = NULL;
    if (source->is_wanted)
        listings = html_write_source(&page->json, report->head ?: page->view, &source->folders);
    write_methods(page, listings);
    write_threads(page);
    write_labels(page);
}

bool export_html(const struct report *report, FILE *out, struct error *err)
{
    struct page page = {.view = report->view, .json = {.out = out}};
    const char *placeholder = strstr(html_page, DATA_PLACEHOLDER);
    fwrite(html_page, 1, (size_t)(placeholder - html_page), out);
    fputs("<script type=\"application/json\" id=\"profile-head\">", out);
    json_open(&page.json, NULL, '{');
    if (!write_answers(&page, report, err))
        return false;
    html_tables_init(&page.tables, page.view);
    write_tables(&page, report);
    json_close(&page.json, '}');
    fputs("</script>\n<script type=\"application/octet-stream\" id=\"profile-numbers\">", out);
    html_write_numbers(&page.tables, out);
    fputs("</script>", out);
    fputs(placeholder + strlen(DATA_PLACEHOLDER), out);
    html_tables_deinit(&page.tables);
    return true;
}
