#include "export/text_memory.h"

#include <time.h>

#include "base/nanoseconds.h"
#include "base/text.h"
#include "export/trend_words.h"

#define LISTED_PROCESSES 10

static void print_processes(FILE *out, const struct trends *ranked, size_t limit)
{
    fprintf(out, "%14s  %9s  %14s  %12s  Process\n", "Resident", "At first", "Slope",
            "Live objects");
    for (size_t i = 0; i < ranked->processes.count && i < limit; i++) {
        const struct trend *trend = &ranked->processes.items[i];
        fprintf(out, "%14s  %9s  %14s  %12s  %u ", format_bytes(trend->last.rss_bytes).text,
                format_bytes(trend->first.rss_bytes).text, format_slope(trend_slope(trend)).text,
                trend->last.live_objects ? format_count(trend->last.live_objects).text : "unknown",
                trend->process.pid);
        AUTO_FREE char *title = xasprintf("%.60s", trend->process.title ?: "");
        text_print(out, title);
        putc('\n', out);
    }
    if (ranked->processes.count > limit)
        fprintf(out, "%14s  and %s more that grew less\n", "",
                format_count(ranked->processes.count - limit).text);
}

static void print_gc(FILE *out, const struct trends *trends)
{
    struct trend_sum sum = trends_sum(trends);
    if (!sum.all.runs)
        return;
    fprintf(out, "\n%14s  %9s  %9s  %9s  Reason\n", "GC pauses", "Runs", "Mean", "Longest");
    for (size_t i = 0; i < GC_MAJOR_CAUSE_COUNT * GC_CAUSE_COUNT; i++) {
        enum gc_major_cause major = GC_MINOR - i / GC_CAUSE_COUNT;
        enum gc_cause cause = (i + 1) % GC_CAUSE_COUNT;
        const struct gc_batch *batch = &trends->gc[major][cause];
        if (!batch->runs)
            continue;
        AUTO_FREE char *longest = xasprintf("%s%s", batch->is_estimate ? "~" : "",
                                            format_duration(batch->longest_ns).text);
        fprintf(out, "%14s  %9s  %9s  %9s  %s", format_duration(batch->pause_ns).text,
                format_count(batch->runs).text, format_duration(batch->pause_ns / batch->runs).text,
                longest, major == GC_MINOR ? "minor" : "major");
        if (gc_major_cause_name(major))
            fprintf(out, " for %s", gc_major_cause_name(major));
        fprintf(out, ", begun by %s\n",
                gc_cause_name(cause) ?: "unseen: another run followed before a tick");
    }
    if (sum.all.is_estimate)
        fprintf(out, "%14s  ~ Counted in ticks, or the mean of runs that came between two.\n", "");
}

void text_trends(FILE *out, const struct trends *ranked)
{
    if (ranked->processes.count) {
        putc('\n', out);
        print_processes(out, ranked, LISTED_PROCESSES);
    }
    print_gc(out, ranked);
}

/* Each row is a reading, with the GC runs since the row before. */
static void print_course(FILE *out, const struct view *view, const struct trend *trend,
                         size_t limit)
{
    const struct profile *profile = view->profile;
    reading_order order = readings_in_order(view);
    size_t count = 0;
    vec_for_each (reading, &order)
        if ((*reading)->process == trend->last.process)
            order.items[count++] = *reading;
    size_t step = limit > 1 && count > limit ? (count - 2) / (limit - 1) + 1 : 1;
    AUTO_FREE struct gc_batch *rows = xcalloc(count + 1, sizeof(*rows));
    vec_for_each (batch, &profile->gc_batches) {
        if (batch->process != trend->last.process ||
            !view_has_reading(view, batch->process, batch->start_ns))
            continue;
        size_t low = 0, high = count;
        while (low < high) {
            size_t middle = (low + high) / 2;
            if (order.items[middle]->start_ns < batch->start_ns)
                low = middle + 1;
            else
                high = middle;
        }
        gc_batch_add(&rows[low], batch);
    }

    fprintf(out, "\n%14s  %9s  %12s  %8s  %9s  %9s   of pid %u\n", "Time", "Resident",
            "Live objects", "GC runs", "Pauses", "Longest", trend->process.pid);
    struct gc_batch since = {0};
    for (size_t i = 0; i < count; i++) {
        gc_batch_add(&since, &rows[i]);
        if (i % step && i + 1 < count)
            continue;
        const struct memory_reading *reading = order.items[i];
        char clock[32] = "";
        struct tm parts;
        if (localtime_r(
                &(time_t){(time_t)((profile->start_unix_ns + reading->start_ns) / NS_PER_S)},
                &parts))
            strftime(clock, sizeof(clock), "%m-%d %T", &parts);
        fprintf(out, "%14s  %9s  %12s", clock, format_bytes(reading->rss_bytes).text,
                reading->live_objects ? format_count(reading->live_objects).text : "");
        if (since.runs)
            fprintf(out, "  %8s  %9s  %9s", format_count(since.runs).text,
                    format_duration(since.pause_ns).text, format_duration(since.longest_ns).text);
        putc('\n', out);
        since = (struct gc_batch){0};
    }
    vec_deinit(&order);
}

void text_memory(FILE *out, const struct view *view, size_t limit)
{
    view = view_whole(view);
    CLEANUP(trends_deinit) struct trends trends = {0};
    trends_add_view(&trends, view);
    trends_rank(&trends);
    if (!trends.processes.count) {
        fputs(view->profile->readings.count ? "No reading of memory passes the filters.\n"
                                            : "This profile has no readings of memory.\n",
              out);
        return;
    }
    print_processes(out, &trends, limit);
    print_gc(out, &trends);
    print_course(out, view, trends.processes.items, limit);
    if (trends.processes.count > 1)
        fputs("\nThat process grew most. --where pid=PID shows another.\n", out);
}
