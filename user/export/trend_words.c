#include "export/trend_words.h"

#include <math.h>

#include "base/line.h"

struct formatted format_slope(double bytes_per_second)
{
    struct formatted text = {""};
    bool is_slow = fabs(bytes_per_second) < 100 * 1024;
    double bytes = fmin(fabs(bytes_per_second) * (is_slow ? 60 : 1), 0x1p62);
    if (isfinite(bytes_per_second))
        snprintf(text.text, sizeof(text.text), "%c%.20s/%s", bytes_per_second <= -1 ? '-' : '+',
                 format_bytes((uint64_t)bytes).text, is_slow ? "min" : "s");
    return text;
}

char *describe_growth(const struct trends *ranked)
{
    if (!ranked->processes.count)
        return NULL;
    const struct trend *trend = ranked->processes.items;
    struct formatted slope = format_slope(trend_slope(trend));
    struct line line;
    fprintf(line_begin(&line), "%s to %s resident%s%s", format_bytes(trend->first.rss_bytes).text,
            format_bytes(trend->last.rss_bytes).text, *slope.text ? ", " : "", slope.text);
    if (trend->last.live_objects)
        fprintf(line.out, "; %s to %s live objects",
                format_short_count(trend->first.live_objects).text,
                format_short_count(trend->last.live_objects).text);
    if (ranked->processes.count > 1)
        fprintf(line.out, " (pid %u, which grew most)", trend->process.pid);
    return line_end(&line);
}

/* A major run goes by what made it one, and a minor one by what began it. */
static void print_reasons(FILE *out, const struct trends *trends, bool is_major)
{
    uint64_t runs[GC_MAJOR_CAUSE_COUNT] = {0};
    for (enum gc_major_cause major = 0; major < GC_MAJOR_CAUSE_COUNT; major++)
        for (enum gc_cause cause = 0; cause < GC_CAUSE_COUNT; cause++)
            if ((major != GC_MINOR) == is_major)
                runs[is_major ? (size_t)major : cause] += trends->gc[major][cause].runs;
    const char *joint = " (";
    for (size_t i = 1; i <= ARRAY_SIZE(runs); i++) {
        size_t reason = i % ARRAY_SIZE(runs);
        if (!runs[reason])
            continue;
        fprintf(out, "%s%s %s", joint,
                (is_major ? gc_major_cause_name(reason) : gc_cause_name(reason)) ?: "unseen",
                format_count(runs[reason]).text);
        joint = ", ";
    }
    fputs(*joint == ',' ? ")" : "", out);
}

static void print_runs(FILE *out, const struct trends *trends, const struct trend_sum *sum)
{
    fprintf(out, "%s minor", format_count(sum->minor.runs).text);
    print_reasons(out, trends, false);
    fprintf(out, ", %s major", format_count(sum->major.runs).text);
    print_reasons(out, trends, true);
}

char *describe_gc_runs(const struct trends *trends)
{
    struct trend_sum sum = trends_sum(trends);
    if (!sum.all.runs)
        return NULL;
    struct line line;
    print_runs(line_begin(&line), trends, &sum);
    fprintf(line.out, "; paused for %s, the longest run %s%s",
            format_duration(sum.all.pause_ns).text, sum.all.is_estimate ? "about " : "",
            format_duration(sum.all.longest_ns).text);
    return line_end(&line);
}

char *describe_trends_briefly(const struct trends *trends)
{
    struct trend_sum sum = trends_sum(trends);
    struct line line;
    line_begin(&line);
    if (isfinite(sum.slope))
        fprintf(line.out, "RSS %s", format_slope(sum.slope).text);
    if (sum.last_objects)
        fprintf(line.out, "%s%s live objects", isfinite(sum.slope) ? ", " : "",
                format_short_count(sum.last_objects).text);
    if (!sum.all.runs)
        return line_end(&line);
    fprintf(line.out, "%sGC up to %s%s, ", ftell(line.out) ? "; " : "",
            sum.all.is_estimate ? "~" : "", format_duration(sum.all.longest_ns).text);
    print_runs(line.out, trends, &sum);
    return line_end(&line);
}
