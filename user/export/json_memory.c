#include "export/json_memory.h"

#include <math.h>

static void write_reading(struct json *json, const struct memory_reading *reading)
{
    json_number(json, "rss_bytes", reading->rss_bytes);
    json_known(json, "live_objects", (int64_t)reading->live_objects);
}

static void write_batch(struct json *json, const struct gc_batch *batch, enum gc_major_cause major,
                        enum gc_cause cause)
{
    json_literal(json, "major", major == GC_MINOR ? "false" : "true");
    json_text(json, "gc_by", gc_cause_name(cause));
    json_text(json, "major_by", gc_major_cause_name(major));
    json_number(json, "runs", batch->runs);
    json_number(json, "pause_ns", batch->pause_ns);
    json_number(json, "longest_pause_ns", batch->longest_ns);
    if (batch->is_estimate)
        json_literal(json, "estimated", "true");
}

void json_trends(struct json *json, const struct trends *ranked)
{
    json_open(json, "memory", '[');
    vec_for_each (trend, &ranked->processes) {
        char slope[32];
        snprintf(slope, sizeof(slope), "%.0f", trend_slope(trend));
        json_open(json, NULL, '{');
        json_number(json, "pid", trend->process.pid);
        write_reading(json, &trend->last);
        json_number(json, "first_rss_bytes", trend->first.rss_bytes);
        json_known(json, "first_live_objects", (int64_t)trend->first.live_objects);
        json_literal(json, "rss_bytes_per_second", isfinite(trend_slope(trend)) ? slope : "null");
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "gc", '[');
    for (enum gc_major_cause major = 0; major < GC_MAJOR_CAUSE_COUNT; major++) {
        for (enum gc_cause cause = 0; cause < GC_CAUSE_COUNT; cause++) {
            if (!ranked->gc[major][cause].runs)
                continue;
            json_open(json, NULL, '{');
            write_batch(json, &ranked->gc[major][cause], major, cause);
            json_close(json, '}');
        }
    }
    json_close(json, ']');
}

/* False for one of no process, which no recording has. */
static bool begin_entry(struct json *json, const struct profile *profile, uint32_t process,
                        uint64_t start_ns)
{
    if (!process)
        return false;
    json_break(json);
    json_open(json, NULL, '{');
    json_number(json, "process", process - 1);
    json_number(json, "unix_ns", profile->start_unix_ns + start_ns);
    return true;
}

void json_readings(struct json *json, const struct view *view)
{
    const struct profile *profile = view->profile;
    reading_order order = readings_in_order(view);
    json_open(json, "memory", '[');
    vec_for_each (each, &order) {
        const struct memory_reading *reading = *each;
        if (!begin_entry(json, profile, reading->process, reading->start_ns))
            continue;
        write_reading(json, reading);
        if (reading->live_objects)
            json_number(json, "gc_runs", reading->gc_runs);
        else
            json_literal(json, "gc_runs", "null");
        json_close(json, '}');
    }
    vec_deinit(&order);
    json_close(json, ']');
    json_break(json);
    json_open(json, "gc", '[');
    vec_for_each (batch, &profile->gc_batches) {
        if (!begin_entry(json, profile, batch->process, batch->start_ns))
            continue;
        write_batch(json, batch, batch->major_cause, batch->cause);
        json_close(json, '}');
    }
    json_close(json, ']');
}
