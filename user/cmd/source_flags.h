/* The options of `report` and `diff` that put source code into the page. */
#pragma once

#include "cmd/options.h"

/* A group whose settings are a `struct source_request`. */
extern const struct option_row source_flag_rows[];

#define SOURCE_NEEDS_PAGE \
    "--source and --source-dir are for the html format. In a terminal, use 'rbpf annotate'"
