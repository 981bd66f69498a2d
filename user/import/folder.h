/* Reads what a command names: files, and folders of them. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* Unix times, each 0 for no bound. */
struct time_window {
    uint64_t since_ns;
    uint64_t until_ns;
};

/*
 * Adds a file, or every profile directly in a folder (.rbpf, .pb.gz and .collapsed), leaving out
 * those recorded wholly outside `window`. In a folder, a file that cannot be read is reported and
 * passed over.
 */
bool store_load_path(struct profile *profile, const char *path, struct time_window window,
                     struct error *err);

typedef bool store_visitor(void *context, const char *path, struct error *err);

/* Visits the profiles directly in a folder, by name, until one fails. It fails if there is none. */
bool store_each_in_folder(const char *path, store_visitor *visit, void *context, struct error *err);
