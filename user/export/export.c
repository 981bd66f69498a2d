#include "export/export.h"

#include <string.h>

#include "analysis/subset.h"
#include "base/text.h"
#include "export/report.h"

/* A suffix that ends in another comes before it. */
static const struct export_format formats[] = {
    {.name = "text",
     .suffix = ".txt",
     .write = export_text,
     .for_people = true,
     .joins_memory = true},
    {.name = "html",
     .suffix = ".html",
     .write = export_html,
     .for_people = true,
     .has_switches = true},
    {.name = "svg", .suffix = ".svg", .write = export_svg, .for_people = true},
    {.name = "pprof",
     .suffix = ".pb.gz",
     .write = export_pprof,
     .binary = true,
     .joins_memory = true},
    {.name = "collapsed", .suffix = ".collapsed", .write = export_collapsed},
    {.name = "speedscope", .suffix = ".speedscope.json", .write = export_speedscope},
    {.name = "firefox", .suffix = ".firefox.json", .write = export_firefox},
    {.name = "json", .suffix = ".json", .write = export_json, .joins_memory = true},
    {.name = "rbpf",
     .suffix = ".rbpf",
     .write = export_rbpf,
     .binary = true,
     .holds_every_metric = true},
};

static char *list_choices(bool suffixes)
{
    char *list = xstrdup("");
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
        AUTO_FREE char *before = list;
        const char *last_joint = i + 1 == ARRAY_SIZE(formats) ? " or " : ", ";
        list = xasprintf("%s%s%s", before, i ? last_joint : "",
                         suffixes ? formats[i].suffix : formats[i].name);
    }
    return list;
}

const struct export_format *export_format_by_name(const char *name, struct error *err)
{
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
        if (strcmp(name, formats[i].name) == 0)
            return &formats[i];
    AUTO_FREE char *choices = list_choices(false);
    fail(err, "unknown format '%s': use %s", name, choices);
    return NULL;
}

const struct export_format *export_format_by_path(const char *path, struct error *err)
{
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
        if (text_ends_with(path, formats[i].suffix))
            return &formats[i];
    AUTO_FREE char *choices = list_choices(true);
    fail(err, "cannot tell a format from the name '%s': end it in %s", path, choices);
    return NULL;
}

bool export_profile(const struct profile *profile, const struct export_format *format,
                    const struct report_options *options, FILE *out, struct error *err)
{
    static const struct report_options plain;
    struct report report = {.options = options ?: &plain};
    struct selection selection = report.options->selection;
    selection.for_people = format->for_people;
    selection.with_callers = report.options->layout == TEXT_CALLS;
    enum text_layout layout = report.options->layout;
    bool is_about_time = layout == TEXT_WAITS || layout == TEXT_SLOWEST;
    if (!selection.metric && !metric_choose(profile,
                                            selection.metric_name
                                                ?: is_about_time ? "time"
                                                                 : NULL,
                                            &selection.metric, err))
        return false;
    if (is_about_time && selection.metric != METRIC_TIME)
        return fail(err, "--waits and --slowest are about time, and go with no other --metric");
    uint32_t of_memory = memory_metric_bits(profile);
    if (format->joins_memory && of_memory >> selection.metric & 1)
        selection.beside = of_memory;
    if (format->has_switches) {
        selection.frames = FRAMES_ALL;
        selection.with_idle = true;
        selection.beside =
            of_memory && profile->mode != MODE_FAULTS ? of_memory | 1U << METRIC_TIME : 0;
    }
    CLEANUP(view_deinit) struct view view;
    if (!view_init(&view, profile, &selection, err))
        return false;
    report.view = &view;
    CLEANUP(subset_deinit) struct subset subset = {0};
    if (subset_is_needed(&selection)) {
        subset_init(&subset, &view, format->holds_every_metric);
        report.view = &subset.view;
    }
    if (!format->write(&report, out, err))
        return false;
    if (!view.rows.count && !view.idle.count && profile->samples.count && layout != TEXT_MEMORY &&
        (!view.metric->is_level || view.unfiltered.value))
        message("no sample matches the filters");
    return (fflush(out) == 0 && !ferror(out)) || fail_errno(err, "cannot write the report");
}
