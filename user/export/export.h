/* The formats in which a profile can be written. A new one is a file and a row in export.c. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "profile/profile.h"

struct report;
struct report_options;

struct export_format {
    const char *name;
    const char *suffix;
    bool binary;       /* not for a terminal */
    bool for_people;   /* as in `struct selection` */
    bool has_switches; /* it holds all, and --frames and --idle only choose what it opens with */
    bool holds_every_metric;
    bool joins_memory; /* with one metric of memory it shows the others too */
    bool (*write)(const struct report *report, FILE *out, struct error *err);
};

/* Each fails with a message that lists the choices. rbpf's own format is named "rbpf". */
const struct export_format *export_format_by_name(const char *name, struct error *err);
const struct export_format *export_format_by_path(const char *path, struct error *err);

/* Writes and flushes. NULL `options` are those of a plain `rbpf report`. */
bool export_profile(const struct profile *profile, const struct export_format *format,
                    const struct report_options *options, FILE *out, struct error *err);
