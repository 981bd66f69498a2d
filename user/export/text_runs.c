#include "export/text_runs.h"

#include <time.h>

#include "base/clock.h"
#include "base/text.h"
#include "export/text_cells.h"

struct formatted format_run_start(const struct profile *profile, uint64_t start_ns)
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

char *describe_run(const struct view *view, const struct timed_run *run)
{
    const struct run *parent = &view->profile->runs.items[run->run->parent];
    if (!run->run->parent)
        return xstrdup(text_path(view, run->value));
    return xasprintf("%s in %s", text_path(view, run->value),
                     text_path(view, run_value(view->profile, parent) ?: ""));
}

static void print_run(FILE *out, const struct view *view, const struct timed_run *run)
{
    const struct profile *profile = view->profile;
    fprintf(out, "%-12s  %-11s  %8s%c", run_id(run->run).text,
            format_run_start(profile, run->start_ns).text, format_duration(run->duration_ns).text,
            run->is_cut ? '+' : ' ');
    text_shares(out, view, run->shares);
    fputs("  ", out);
    AUTO_FREE char *name = describe_run(view, run);
    text_print(out, name);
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
