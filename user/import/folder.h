/* Finds the profiles in a folder, by their names. */
#pragma once

#include "base/error.h"

typedef bool store_visitor(void *context, const char *path, struct error *err);

/*
 * Visits the .rbpf, .rbpf.gz, .pb.gz and .collapsed files directly in a folder, by name, until one
 * fails. It fails if there is none.
 */
bool store_each_in_folder(const char *path, store_visitor *visit, void *context, struct error *err);

/* The same for those that look like profiles but are read only when named, if there are any. */
bool folder_each_passed_over(const char *path, store_visitor *visit, void *context,
                             struct error *err);
