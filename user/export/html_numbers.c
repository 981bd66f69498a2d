#include "export/html_numbers.h"

#include <string.h>

#include "analysis/charges.h"
#include "base/clock.h"
#include "export/deflater.h"
#include "export/text_cells.h"
#include "store/format.h"

#define BASE64_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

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

static uint32_t intern_text(struct html_tables *tables, const char *text)
{
    return text ? strings_intern(&tables->line_texts, text, strlen(text)) : 0;
}

/* `known` leads from a site to its text. */
static uint32_t intern_line(struct html_tables *tables, struct map *known, const struct site *line)
{
    if (!map_get_number(known, (uintptr_t)line)) {
        AUTO_FREE char *text = spell_line(line);
        map_put_number(known, (uintptr_t)line, intern_text(tables, text));
    }
    return (uint32_t)map_get_number(known, (uintptr_t)line);
}

static void find_lines(struct html_tables *tables)
{
    const struct view *view = tables->view;
    CLEANUP(own_lines_deinit) struct own_lines lines;
    own_lines_init(&lines, view);
    CLEANUP(map_deinit) struct map known = {0};
    strings_init(&tables->line_texts);
    tables->lines_of_row = xcalloc(view->rows.count, sizeof(*tables->lines_of_row));
    for (size_t row = 0; row < view->rows.count; row++) {
        struct own_line own = own_line_of(&lines, view->rows.items[row].stack);
        uint32_t *texts = tables->lines_of_row[row];
        texts[LINE_OWN] = intern_line(tables, &known, own.line);
        texts[LINE_CALLING] = intern_text(tables, charged_callee(own));
        texts[LINE_AT] = intern_line(tables, &known, own.line ?: own.leaf);
    }
}

void html_tables_init(struct html_tables *tables, const struct view *view)
{
    *tables = (struct html_tables){.view = view};
    paths_init(&tables->paths, view, BY_SITE, PATHS_WITH_GROUP | PATHS_WITH_STATE);
    timeline_init(&tables->timeline, view);
    buckets_init(&tables->methods, &view->sites, BY_METHOD);
    find_lines(tables);
}

void html_tables_deinit(struct html_tables *tables)
{
    free(tables->lines_of_row);
    strings_deinit(&tables->line_texts);
    buckets_deinit(&tables->methods);
    timeline_deinit(&tables->timeline);
    paths_deinit(&tables->paths);
}

static void put_sites(const struct html_tables *tables, byte_buffer *to)
{
    const struct sites *sites = &tables->view->sites;
    size_t no_ruby = 0;
    buffer_varint(to, tables->paths.sites.count);
    vec_for_each (entry, &tables->paths.sites) {
        size_t id = (size_t)(*entry - sites->all.items);
        buffer_varint(to, tables->methods.of_site[id]);
        buffer_varint(to, (uint32_t)(*entry)->line);
        buffer_varint(to, (*entry)->flags);
        no_ruby = id == sites->no_ruby ? (size_t)(entry - tables->paths.sites.items) : no_ruby;
    }
    buffer_varint(to, no_ruby);
}

static void put_paths_and_rows(const struct html_tables *tables, struct deflater *deflater)
{
    const struct paths *paths = &tables->paths;
    const struct view *view = tables->view;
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
        buffer_varint(to, tables->timeline.lane_of_context[row->context]);
        buffer_varint(to, view->profile->contexts.items[row->context].labels);
        buffer_varint(to, view->profile->contexts.items[row->context].work);
        buffer_varint(to, row->state);
        buffer_varint(to, row->is_idle && view->selection->for_people);
        for (enum line_key key = 0; key < LINE_KEY_COUNT; key++)
            buffer_varint(to, tables->lines_of_row[row - view->rows.items][key]);
        deflater_drain(deflater);
    }
}

/* An identity goes in two halves, since the page reads columns of 32 bits. */
static void put_runs(const struct profile *profile, struct deflater *deflater)
{
    buffer_varint(&deflater->input, profile->runs.count);
    vec_for_each (run, &profile->runs) {
        buffer_varint(&deflater->input, run->identity >> 32);
        buffer_varint(&deflater->input, (uint32_t)run->identity);
        buffer_varint(&deflater->input, run->parent);
        buffer_varint(&deflater->input, run->work);
        deflater_drain(deflater);
    }
}

static void put_events(const struct html_tables *tables, struct deflater *deflater)
{
    byte_buffer *to = &deflater->input;
    vec_for_each (lane, &tables->timeline.lanes) {
        uint64_t last_us = 0, last_value = 0, last_run = 0;
        for (const struct event *event = lane->events; event < lane->events + lane->event_count;
             event++) {
            struct sample sample = timeline_sample(&tables->timeline, event);
            uint64_t value = view_amount(tables->view, &sample).value;
            buffer_varint(to, event->row);
            buffer_varint(to, sample.start_ns / NS_PER_US - last_us);
            buffer_varint(to, zigzag(value - last_value));
            buffer_varint(to, sample.count);
            buffer_varint(to, zigzag(sample.run - last_run));
            last_run = sample.run;
            last_us = sample.start_ns / NS_PER_US;
            last_value = value;
            deflater_drain(deflater);
        }
    }
}

static void put_amounts_beside(const struct view *view, struct deflater *deflater)
{
    for (uint32_t id = 0; id < view->profile->metrics.count; id++) {
        for (size_t i = 0; html_has_sums(view, id) && i < view->rows.count; i++) {
            struct amount amount = view_amount_of(view, &view->rows.items[i], id);
            buffer_varint(&deflater->input, amount.value);
            buffer_varint(&deflater->input, amount.count);
            deflater_drain(deflater);
        }
    }
}

void html_write_numbers(const struct html_tables *tables, FILE *out)
{
    struct base64 encoder = {.out = out};
    struct deflater deflater;
    deflater_init(&deflater, put_base64, &encoder);
    put_sites(tables, &deflater.input);
    put_paths_and_rows(tables, &deflater);
    put_runs(tables->view->profile, &deflater);
    put_events(tables, &deflater);
    put_amounts_beside(tables->view, &deflater);
    deflater_finish(&deflater);
    /* Padding is optional, but the last bits must fill a digit. */
    if (encoder.bit_count)
        putc(BASE64_DIGITS[encoder.bits << (6 - encoder.bit_count) & 63], out);
}
