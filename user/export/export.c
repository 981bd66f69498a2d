#include "export/export.h"

#include <string.h>

#include "analysis/subset.h"
#include "base/text.h"
#include "export/report.h"

/* A suffix that ends in another comes before it. */
static const struct export_format formats[] = {
    {.name = "text", .suffix = ".txt", .write = export_text, .for_people = true},
    {.name = "html",
     .suffix = ".html",
     .write = export_html,
     .for_people = true,
     .has_switches = true},
    {.name = "svg", .suffix = ".svg", .write = export_svg, .for_people = true},
    {.name = "pprof", .suffix = ".pb.gz", .write = export_pprof, .binary = true},
    {.name = "collapsed", .suffix = ".collapsed", .write = export_collapsed},
    {.name = "speedscope", .suffix = ".speedscope.json", .write = export_speedscope},
    {.name = "firefox", .suffix = ".firefox.json", .write = export_firefox},
    {.name = "json", .suffix = ".json", .write = export_json},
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
    if (format->has_switches) {
        selection.frames = FRAMES_ALL;
        selection.with_idle = true;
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
    if (!view.rows.count && !view.idle.count && profile->samples.count)
        message("no sample matches the filters");
    return (fflush(out) == 0 && !ferror(out)) || fail_errno(err, "cannot write the report");
}
