/* The formats in which `diff` and `check` write their outcome. */
#pragma once

#include "gate/outcome.h"

struct outcome_format {
    const char *name;
    const char *suffix;
    const char *artifact; /* its file's name in a folder of artifacts, or NULL */
    bool needs_base;
    bool (*write)(const struct outcome *outcome, FILE *out, struct error *err);
};

/* It ends with a row of zeroes. The first is the default. */
extern const struct outcome_format outcome_formats[];

/* Each fails with a message that lists the choices. */
const struct outcome_format *outcome_format_by_name(const char *name, struct error *err);
const struct outcome_format *outcome_format_by_path(const char *path, struct error *err);
