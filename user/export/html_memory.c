#include "export/html_memory.h"

#include "export/describe.h"
#include "export/trend_words.h"

#define CHARTED_PROCESSES 6
#define MAX_POINTS 600

static void write_point(struct json *json, const struct memory_reading *reading)
{
    json_open(json, NULL, '[');
    json_number(json, NULL, reading->start_ns);
    json_number(json, NULL, reading->rss_bytes);
    json_number(json, NULL, reading->live_objects);
    json_close(json, ']');
}

/* Of a long recording it keeps the two ends, and the largest reading of each stretch between. */
static void write_points(struct json *json, const reading_order *order, const struct trend *trend)
{
    size_t count = (size_t)trend->count, stretch = count / MAX_POINTS + 1, seen = 0;
    const struct memory_reading *peak = NULL;
    json_open(json, "points", '[');
    vec_for_each (entry, order) {
        const struct memory_reading *reading = *entry;
        if (reading->process != trend->last.process)
            continue;
        if (!peak || reading->rss_bytes >= peak->rss_bytes)
            peak = reading;
        bool is_last = seen + 1 == count;
        if (seen++ % stretch && !is_last)
            continue;
        write_point(json, peak);
        if (is_last && peak != reading)
            write_point(json, reading);
        peak = NULL;
    }
    json_close(json, ']');
}

static void write_chart(struct json *json, const struct view *view, const struct trends *ranked)
{
    reading_order order = readings_in_order(view);
    json_open(json, NULL, '{');
    json_open(json, "chart", '[');
    for (size_t i = 0; i < ranked->processes.count && i < CHARTED_PROCESSES; i++) {
        json_open(json, NULL, '{');
        json_number(json, "process", ranked->processes.items[i].last.process);
        write_points(json, &order, &ranked->processes.items[i]);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
    vec_deinit(&order);
}

static void put_process(struct sheet *sheet, const struct trend *trend)
{
    AUTO_FREE char *title = describe_process(&trend->process);
    AUTO_FREE char *id = xasprintf("%u", trend->last.process);
    sheet_cell(sheet, "%s", title);
    sheet_link(sheet, "process", id);
    sheet_cell(sheet, "%s", format_bytes(trend->last.rss_bytes).text);
    sheet_cell(sheet, "%s", format_bytes(trend->first.rss_bytes).text);
    sheet_cell(sheet, "%s", format_slope(trend_slope(trend)).text);
    sheet_cell(sheet, "%s",
               trend->last.live_objects ? format_count(trend->last.live_objects).text : "unknown");
}

void overview_memory(struct overview *overview, const struct view *shown)
{
    struct sheet *sheet = &overview->sheet;
    CLEANUP(trends_deinit) struct trends trends = {0};
    trends_add_view(&trends, shown);
    trends_rank(&trends);
    if (!trends.processes.count)
        return;
    sheet_heading(sheet, "Memory over time");
    write_chart(sheet->page, shown, &trends);
    sheet_table(sheet, "qrrrr", "Process|Resident|At first|Slope|Live objects");
    for (size_t i = 0; i < trends.processes.count && i < overview->limit; i++)
        put_process(sheet, &trends.processes.items[i]);
    overview_end_table(overview, trends.processes.count, "--memory");
    AUTO_FREE char *runs = describe_gc_runs(&trends);
    AUTO_FREE char *sentence = runs ? xasprintf("GC runs: %s.", runs) : NULL;
    if (sentence)
        sheet_say(sheet, false, sentence);
}
