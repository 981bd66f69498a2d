/* Loads what a command names: files, and folders of them. */
#pragma once

#include "import/window.h"

/* All zeroes takes every file. */
struct file_choice {
    struct time_window window;
    enum profile_mode mode;
};

/*
 * Merges into a fresh profile the files, and the profiles directly in the folders, up to the NULL.
 * It fails if none is chosen.
 *
 * A file that is named is counted, or is an error. One in a folder is left out if it cannot be
 * read, has another mode than the rest or repeats another. Notes say what was left out, but for
 * files outside the window.
 */
bool import_paths(struct profile *profile, char *const *paths, struct file_choice choice,
                  struct error *err);
