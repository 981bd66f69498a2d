/*
 * The methods that tell what an application is working on, and where each keeps that.
 *
 * A place is written as for --label. It begins with `self`, the name of an argument or a local
 * variable, or `$1` for the first argument, which is all that a method written in C has. Then come
 * any of `.@ivar`, `[:key]` or `["key"]` (either finds both kinds of key), `[0]` and `.class`.
 */
#pragma once

#include <stddef.h>

#include "profile/context_keys.h"

struct framework_marker {
    const char *method; /* as a backtrace of Ruby 3.4 names it; its blocks mark nothing */

    /* Text with places in braces. Of `{a|b}`, the first that has a value is taken. */
    const char *value;

    /*
     * For a key that has runs: up to three places, with commas between them, whose objects are new
     * in each run and stay the same throughout it.
     */
    const char *run;

    /* For a query: the place of a class's name, for sql_dialect_of_class(). */
    const char *dialect;

    enum work_key key;
    bool is_set_late; /* the value may not be there yet, and that is no failure */
};

extern const struct framework_marker framework_markers[];
extern const size_t framework_marker_count;

/* Whether a job of this class only runs another, which has a marker of its own. */
bool framework_is_job_wrapper(const char *name);
