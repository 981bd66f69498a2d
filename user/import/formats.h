/* Tells other profilers' files apart by their content, and has the right importer read each. */
#pragma once

#include "profile/profile.h"
#include "store/input.h"

/* Fills a fresh profile, or fails with a message that completes "cannot read FILE: ". */
bool formats_read(struct input *input, struct profile *profile, struct error *err);

enum file_maker {
    MADE_BY_OTHER, /* no profiler, as far as rbpf can tell */
    MADE_BY_PEER,
    MADE_BY_RBPF, /* an export for the Firefox Profiler or speedscope */
};

/* For a file with a suffix such as .json, which need not be a profile. It parses nothing. */
enum file_maker formats_find_maker(const char *path);
