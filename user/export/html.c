/* The page of web/, with the profile inside it. web/src/data.js reads what this writes. */
#include "analysis/paths.h"
#include "analysis/timeline.h"
#include "base/clock.h"
#include "export/deflater.h"
#include "export/describe.h"
#include "export/json_writer.h"
#include "export/palette.h"
#include "export/report.h"
#include "store/format.h"

#define DATA_PLACEHOLDER "<!-- profile -->"
#define BASE64_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

extern const char html_page[];
__asm__(".pushsection .rodata\n"
        "html_page: .incbin \"" BUILD_DIR "/generated/page.html\"\n"
        ".byte 0\n"
        ".popsection");

struct page {
    const struct view *view;
    struct paths paths;
    struct timeline timeline;
    struct json json;
};

struct base64 {
    FILE *out;
    uint32_t bits;
    unsigned bit_count;
};

static void put_base64(void *context, const uint8_t *bytes, size_t size)
{
    struct base64 *encoder = context;
    for (size_t i = 0; i < size; i++) {
        encoder->bits = encoder->bits << 8 | bytes[i];
        for (encoder->bit_count += 8; encoder->bit_count >= 6; encoder->bit_count -= 6)
            putc_unlocked(BASE64_DIGITS[encoder->bits >> (encoder->bit_count - 6) & 63],
                          encoder->out);
    }
}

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

static bool is_beside(const struct view *view, uint32_t metric)
{
    return metric != view->selection->metric && view->selection->beside >> metric & 1;
}

/* The view's own has the events. Each of the others has an amount for every row. */
static void write_metrics(struct json *json, const struct view *view)
{
    const struct profile *profile = view->profile;
    json_open(json, "metrics", '[');
    for (uint32_t id = 0; id < profile->metrics.count; id++) {
        bool is_own = id == view->selection->metric;
        if (!is_own && !is_beside(view, id))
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

static void write_methods(struct page *page, const struct buckets *methods)
{
    struct json *json = &page->json;
    const struct sites *sites = &page->view->sites;
    json_open(json, "methods", '[');
    vec_for_each (id, &methods->sites) {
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
    vec_for_each (lane, &page->timeline.lanes) {
        struct formatted room;
        json_open(json, NULL, '{');
        json_text(json, "name", thread_title(profile, lane->context, &room) ?: "unknown thread");
        json_number(json, "process", lane->context->process);
        json_number(json, "pid", profile->processes.items[lane->context->process].pid);
        json_number(json, "events", lane->event_count);
        json_close(json, '}');
    }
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

static void put_sites(const struct page *page, const struct buckets *methods, byte_buffer *to)
{
    const struct sites *sites = &page->view->sites;
    size_t no_ruby = 0;
    buffer_varint(to, page->paths.sites.count);
    vec_for_each (entry, &page->paths.sites) {
        size_t id = (size_t)(*entry - sites->all.items);
        buffer_varint(to, methods->of_site[id]);
        buffer_varint(to, (uint32_t)(*entry)->line);
        buffer_varint(to, (*entry)->flags);
        no_ruby = id == sites->no_ruby ? (size_t)(entry - page->paths.sites.items) : no_ruby;
    }
    buffer_varint(to, no_ruby);
}

static void put_paths_and_rows(const struct page *page, struct deflater *deflater)
{
    const struct paths *paths = &page->paths;
    const struct view *view = page->view;
    byte_buffer *to = &deflater->input;
    buffer_varint(to, paths->all.count);
    buffer_varint(to, paths->steps.count);
    vec_for_each (path, &paths->all) {
        buffer_varint(to, path->shared);
        buffer_varint(to, path->length);
        for (uint32_t depth = path->shared; depth < path->length; depth++)
            buffer_varint(to, paths->steps.items[path->offset + depth]);
        deflater_drain(deflater);
    }
    buffer_varint(to, view->rows.count);
    vec_for_each (row, &view->rows) {
        buffer_varint(to, paths->of_row[row - view->rows.items]);
        buffer_varint(to, page->timeline.lane_of_context[row->context]);
        buffer_varint(to, view->profile->contexts.items[row->context].labels);
        buffer_varint(to, view->profile->contexts.items[row->context].work);
        buffer_varint(to, row->state);
        buffer_varint(to, row->is_idle && view->selection->for_people);
        deflater_drain(deflater);
    }
}

static void put_events(const struct page *page, struct deflater *deflater)
{
    byte_buffer *to = &deflater->input;
    vec_for_each (lane, &page->timeline.lanes) {
        uint64_t last_us = 0, last_value = 0;
        for (const struct event *event = lane->events; event < lane->events + lane->event_count;
             event++) {
            struct sample sample = timeline_sample(&page->timeline, event);
            uint64_t value = view_amount(page->view, &sample).value;
            buffer_varint(to, event->row);
            buffer_varint(to, sample.start_ns / NS_PER_US - last_us);
            buffer_varint(to, zigzag(value - last_value));
            buffer_varint(to, sample.count);
            last_us = sample.start_ns / NS_PER_US;
            last_value = value;
            deflater_drain(deflater);
        }
    }
}

static void put_amounts_beside(const struct view *view, struct deflater *deflater)
{
    for (uint32_t id = 0; id < view->profile->metrics.count; id++) {
        for (size_t i = 0; is_beside(view, id) && i < view->rows.count; i++) {
            struct amount amount = view_amount_of(view, &view->rows.items[i], id);
            buffer_varint(&deflater->input, amount.value);
            buffer_varint(&deflater->input, amount.count);
            deflater_drain(deflater);
        }
    }
}

/* What grows with the samples goes as varints, gzipped, in base64. */
static void write_numbers(const struct page *page, const struct buckets *methods, FILE *out)
{
    struct base64 encoder = {.out = out};
    struct deflater deflater;
    deflater_init(&deflater, put_base64, &encoder);
    put_sites(page, methods, &deflater.input);
    put_paths_and_rows(page, &deflater);
    put_events(page, &deflater);
    put_amounts_beside(page->view, &deflater);
    deflater_finish(&deflater);
    /* Padding is optional, but the last bits must fill a digit. */
    if (encoder.bit_count)
        putc(BASE64_DIGITS[encoder.bits << (6 - encoder.bit_count) & 63], out);
}

bool export_html(const struct report *report, FILE *out, struct error *err)
{
    (void)err;
    struct page page = {.view = report->view, .json = {.out = out}};
    paths_init(&page.paths, page.view, BY_SITE, PATHS_WITH_GROUP | PATHS_WITH_STATE);
    timeline_init(&page.timeline, page.view);
    CLEANUP(buckets_deinit) struct buckets methods;
    buckets_init(&methods, &page.view->sites, BY_METHOD);

    const char *placeholder = strstr(html_page, DATA_PLACEHOLDER);
    fwrite(html_page, 1, (size_t)(placeholder - html_page), out);
    fputs("<script type=\"application/json\" id=\"profile-head\">", out);
    json_open(&page.json, NULL, '{');
    write_recording(&page, report->options);
    json_text(&page.json, "difference", report->difference);
    write_methods(&page, &methods);
    write_threads(&page);
    json_close(&page.json, '}');
    fputs("</script>\n<script type=\"application/octet-stream\" id=\"profile-numbers\">", out);
    write_numbers(&page, &methods, out);
    fputs("</script>", out);
    fputs(placeholder + strlen(DATA_PLACEHOLDER), out);

    timeline_deinit(&page.timeline);
    paths_deinit(&page.paths);
    return true;
}
