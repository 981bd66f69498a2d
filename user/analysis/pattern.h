/* The PATTERN of --focus, --ignore, --callers, --callees and --method. */
#pragma once

#include "analysis/sites.h"
#include "base/error.h"

/*
 * Sets `matched[site]` for the sites that `pattern` stands for. Since Ruby's names are full of
 * what regular expressions reserve, it is taken in the first of these ways that finds anything:
 * the whole name (only with `prefer_whole`), part of a name, an extended regular expression on
 * names, the last two on paths, and part of a template's name as it is shown. It fails if it finds
 * nothing and is no valid expression.
 */
bool pattern_match(const struct sites *sites, const char *pattern, bool prefer_whole, bool *matched,
                   struct error *err);
