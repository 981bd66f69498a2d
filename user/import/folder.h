/* Finds the profiles in a folder, by their names. */
#pragma once

#include "base/error.h"

/* Whether it ends as the files of stackprof, Vernier, pf2, rperf, rbspy or speedscope do. */
bool folder_has_peer_suffix(const char *path);

typedef bool path_visitor(void *context, const char *path, struct error *err);

/*
 * Visits the .rbpf, .rbpf.gz, .pb.gz and .collapsed files directly in a folder, and those of other
 * profilers, by name, until one fails. It fails if there is none.
 */
bool folder_each_profile(const char *path, path_visitor *visit, void *context, struct error *err);

/* The same for those that look like profiles but are read only when named, if there are any. */
bool folder_each_passed_over(const char *path, path_visitor *visit, void *context,
                             struct error *err);
