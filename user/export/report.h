/* What an exporter is given, and the exporters. */
#pragma once

#include <stdio.h>

#include "analysis/tally.h"

enum text_layout {
    TEXT_METHODS,
    TEXT_LINES,
    TEXT_FILES,
    TEXT_GEMS,
    TEXT_TREE,
    TEXT_CALLS,
    TEXT_MINE, /* JSON has this one too, and those that follow */
    TEXT_WAITS,
    TEXT_SLOWEST,
    TEXT_MEMORY,
};

/* --source and --source-dir. Whoever sets them calls listing_prepare() before the page is written.
 */
struct source_request {
    bool is_wanted;
    text_list folders;
};

/* All zeroes is a plain `rbpf report`. */
struct report_options {
    struct selection selection;
    enum text_layout layout;
    const char *callers; /* patterns, for TEXT_CALLS */
    const char *callees;
    enum tally_order order;
    size_t limit;       /* rows of a table; 0 for the default */
    double min_percent; /* of a call tree's nodes; 0 for the default */
    bool verbose;       /* says all that is known of the recording */
    bool no_fold;       /* keeps runs of library frames in trees and flame graphs */
    struct source_request source;
};

struct report {
    const struct view *view;
    const struct report_options *options;

    /* For a differential flame graph, of a profile from gate/overlay.h; otherwise NULL. */
    const char *difference;      /* for the SVG, the totals and the verdict; for the page, JSON */
    const struct view *baseline; /* for the SVG, whose `view` is of the head alone */
    const struct view *head;     /* for the page, whose `view` is of both sides */
};

/*
 * They leave errors of the stream to their caller. They may write every table of the view's
 * profile: export_profile() gives them one that holds only what is selected.
 */
bool export_collapsed(const struct report *report, FILE *out, struct error *err);
bool export_firefox(const struct report *report, FILE *out, struct error *err);
bool export_html(const struct report *report, FILE *out, struct error *err);
bool export_json(const struct report *report, FILE *out, struct error *err);
bool export_pprof(const struct report *report, FILE *out, struct error *err);
bool export_rbpf(const struct report *report, FILE *out, struct error *err);
bool export_speedscope(const struct report *report, FILE *out, struct error *err);
bool export_svg(const struct report *report, FILE *out, struct error *err);
bool export_text(const struct report *report, FILE *out, struct error *err);
