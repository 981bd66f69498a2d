/* Source code with the time beside each line, hottest methods first. */
#pragma once

#include <stdio.h>

#include "analysis/tally.h"

#define ANNOTATE_DEFAULT_LIMIT 10

struct annotate_options {
    const char *method; /* a pattern, or NULL for all */
    text_list source_folders;
    enum tally_order order;
    size_t limit; /* 0 for the default */
};

/* It reads whatever files the profile names: give up any borrowed rights first. */
bool annotate(const struct view *view, const struct annotate_options *options, FILE *out,
              struct error *err);
