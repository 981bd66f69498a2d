#include "export/text_runs.h"

#include <time.h>

#include "analysis/runs.h"
#include "base/clock.h"
#include "base/text.h"
#include "export/text_cells.h"

/* The time of day, by which the run can be found in the application's log. */
static struct formatted format_start(const struct profile *profile, uint64_t start_ns)
{
    uint64_t unix_ns = profile->start_unix_ns + start_ns;
    time_t seconds = (time_t)(unix_ns / NS_PER_S);
    struct tm parts;
    struct formatted start = {""};
    if (profile->start_unix_ns && localtime_r(&seconds, &parts))
        snprintf(start.text, sizeof(start.text), "%02d:%02d:%02d.%02u", parts.tm_hour, parts.tm_min,
                 parts.tm_sec, (unsigned)(unix_ns % NS_PER_S / (NS_PER_S / 100)));
    return start;
}

static void print_run(FILE *out, const struct view *view, const struct timed_run *run)
{
    const struct profile *profile = view->profile;
    fprintf(out, "%-12s  %-11s  %8s%c", run_id(run->run).text,
            format_start(profile, run->start_ns).text, format_duration(run->duration_ns).text,
            run->is_cut ? '+' : ' ');
    text_shares(out, view, run->shares);
    fputs("  ", out);
    text_print(out, text_path(view, run->value));
    if (run->run->parent) {
        fputs(" in ", out);
        text_print(
            out, text_path(view, run_value(profile, &profile->runs.items[run->run->parent]) ?: ""));
    }
    putc('\n', out);
}

void text_slowest(FILE *out, const struct view *view, size_t limit)
{
    view = view_whole(view);
    CLEANUP(runs_deinit) struct runs runs;
    runs_init(&runs, view);
    runs_keep_key(&runs, key_work(&view->selection->by));
    if (!runs.all.count) {
        fputs("No runs: no sample is in a request, a job or a test.\n", out);
        return;
    }
    fprintf(out, "%-12s  %-11s  %8s ", "Run", "Start",
            view->profile->mode == MODE_CPU ? "CPU time" : "Duration");
    text_shares_heading(out, view);
    fputs("  Endpoint, job or test\n", out);
    size_t shown = runs.all.count < limit ? runs.all.count : limit;
    bool has_cut = false;
    for (size_t i = 0; i < shown; i++) {
        print_run(out, view, &runs.all.items[i]);
        has_cut |= runs.all.items[i].is_cut;
    }
    text_left_out(out, runs.all.count - shown);
    if (has_cut)
        fputs("+ It lies at an end of the recording, and may be longer.\n", out);
    fprintf(out, "\nFor one run's own report or flame graph: --where run=%s [-o run.html]\n",
            run_id(runs.all.items[0].run).text);
}
